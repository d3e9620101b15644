package dev.sluice.store.shared;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.sluice.core.Charge;
import dev.sluice.core.Mode;
import dev.sluice.core.Receipt;
import dev.sluice.core.Result;
import dev.sluice.core.Verdict;
import dev.sluice.util.Futures;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Makes one all-or-nothing decision out of several participants. They charge in turn. After a refusal the rest only
 * peek, so that the answer has the longest wait, and those that had charged roll back. The fallback comes last, and
 * decides the charges of every participant that met an outage.
 */
final class Transaction {
    private record Charged(Participant participant, Result result) {}

    private final List<Charge> charges;
    private final Iterator<Participant> participants;
    private final Mode mode;
    private final Fallback fallback;
    private final Receipt[] receipts;
    private final List<Charged> charged = new ArrayList<>(2);
    private final List<Charge> stranded = new ArrayList<>(0);
    private Verdict verdict = Verdict.ADMITTED;

    Transaction(List<Charge> charges, List<Participant> participants, Mode mode, Fallback fallback) {
        this.charges = charges;
        this.participants = participants.iterator();
        this.mode = mode;
        this.fallback = fallback;
        this.receipts = new Receipt[charges.size()];
    }

    CompletableFuture<Result> run() {
        return askTheRest().exceptionallyCompose(failure -> rollBack().thenCompose(done -> failedFuture(failure)));
    }

    /** Whether any charge was decided without the shared store. */
    boolean fellBack() {
        return !stranded.isEmpty();
    }

    private CompletableFuture<Result> askTheRest() {
        if (!participants.hasNext()) {
            return finish();
        }
        Participant participant = participants.next();
        return Futures.start(() -> participant.decide(currentMode()))
                .handle((result, failure) -> onAnswer(participant, result, failure))
                .thenCompose(Transaction::askTheRest);
    }

    private Transaction onAnswer(Participant participant, Result result, @Nullable Throwable failure) {
        if (failure == null) {
            if (result.admitted() && currentMode().charges()) {
                charged.add(new Charged(participant, result));
            }
            note(participant.charges(), result);
        } else if (StoreUnavailableException.isCauseOf(failure)) {
            stranded.addAll(participant.charges());
        } else {
            throw new CompletionException(Futures.cause(failure));
        }
        return this;
    }

    private Mode currentMode() {
        return verdict == Verdict.ADMITTED ? mode : Mode.PEEK;
    }

    /** A refusal outranks an admission, and a fault outranks both. */
    private void note(List<Charge> asked, Result result) {
        if (result.failed() || verdict == Verdict.ADMITTED) {
            verdict = result.verdict();
        }
        for (int i = 0; i < result.receipts().size(); i++) {
            receipts[charges.indexOf(asked.get(i))] = result.receipts().get(i);
        }
    }

    private CompletableFuture<Result> finish() {
        if (fellBack()) {
            note(stranded, fallback.decide(stranded, currentMode()));
        }
        if (verdict == Verdict.ADMITTED) {
            charged.forEach(each -> each.participant().commit());
            return completedFuture(new Result(verdict, List.of(receipts)));
        }
        return rollBack().thenApply(done -> verdict == Verdict.REFUSED ? refusal() : Result.failed(verdict));
    }

    /** A roll-back that meets an outage leaves its charge standing, which errs on the safe side. */
    private CompletableFuture<?> rollBack() {
        List<Charged> undone = List.copyOf(charged);
        charged.clear();
        return StoreUnavailableException.tolerate(
                Futures.all(undone.stream().map(each -> each.participant().rollBack(each.result()))));
    }

    private Result refusal() {
        return new Result(
                Verdict.REFUSED,
                Stream.of(receipts)
                        .map(receipt -> receipt.stamp() == null
                                ? receipt
                                : receipt.reread(reading ->
                                        reading.without(receipt.charge().cost())))
                        .toList());
    }
}
