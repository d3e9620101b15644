package dev.sluice.store.shared;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.rules.limit.Mode;
import dev.sluice.store.fallback.Fallback;
import dev.sluice.support.tasks.CurrentLoop;
import dev.sluice.support.tasks.Futures;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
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
    private record Charged(Participant participant, Decision result) {}

    private final List<Charge> charges;
    private final SharedCounters counters;
    private final Deque<Participant> participants;
    private final Mode mode;
    private final Fallback fallback;
    private final Settlements settlements;
    private final Charge[] receipts;
    private final List<Charged> charged = new ArrayList<>(2);
    private final List<Charge> stranded = new ArrayList<>(0);
    private Decision outcome = Decision.UNLIMITED;
    private boolean remote;

    Transaction(List<Charge> charges, SharedCounters counters, Mode mode, Fallback fallback, Settlements settlements) {
        this.settlements = settlements;
        this.charges = charges;
        this.counters = counters;
        this.participants = new ArrayDeque<>(counters.participants(charges, mode));
        this.mode = mode;
        this.fallback = fallback;
        this.receipts = new Charge[charges.size()];
    }

    CompletableFuture<Decision> run() {
        CompletableFuture<Decision> result = askTheRest();
        // A lone participant that fails has charged nothing, and nobody has charged before it.
        return charges.size() == 1
                ? result
                : result.exceptionallyCompose(failure -> rollBack().thenCompose(done -> failedFuture(failure)));
    }

    /** Whether any charge was decided without the shared store. */
    boolean fellBack() {
        return !stranded.isEmpty();
    }

    /** Whether the shared store gave the whole answer, and asking it again would cost a round trip. */
    boolean isWorthCaching() {
        return remote && !fellBack();
    }

    private CompletableFuture<Decision> askTheRest() {
        if (participants.isEmpty()) {
            return finish();
        }
        Participant participant = participants.removeFirst();
        remote |= participant.isRemote();
        return Futures.start(() -> participant.decide(currentMode()))
                .handleAsync(
                        (result, failure) -> onAnswer(participant, result, failure),
                        participant.isRemote() ? CurrentLoop.get() : Runnable::run)
                .thenCompose(Transaction::askTheRest);
    }

    private Transaction onAnswer(Participant participant, Decision result, @Nullable Throwable failure) {
        if (failure == null) {
            if (result.allowed() && currentMode().charges()) {
                charged.add(new Charged(participant, result));
            }
            note(participant.charges(), result);
        } else if (Futures.cause(failure) instanceof SplitRequiredException
                && participant.charges().size() > 1) {
            participant.charges().forEach(charge -> participants.addAll(counters.participants(List.of(charge), mode)));
        } else if (StoreUnavailableException.isCauseOf(failure)) {
            stranded.addAll(participant.charges());
            if (currentMode().charges() && !StoreUnavailableException.leftUnsent(failure)) {
                participant.charges().forEach(settlements::abandon);
            }
        } else {
            throw new CompletionException(Futures.cause(failure));
        }
        return this;
    }

    private Mode currentMode() {
        return outcome.allowed() ? mode : Mode.PEEK;
    }

    /** A refusal outranks an admission, and a fault outranks both. */
    private void note(List<Charge> asked, Decision result) {
        if (result.failed() || outcome.allowed()) {
            outcome = result;
        }
        for (int i = 0; i < result.receipts().size(); i++) {
            receipts[receipts.length == 1 ? 0 : charges.indexOf(asked.get(i))] =
                    result.receipts().get(i);
        }
    }

    private CompletableFuture<Decision> finish() {
        if (fellBack()) {
            note(stranded, fallback.decide(stranded, currentMode()));
        }
        if (outcome.allowed()) {
            charged.forEach(each -> each.participant().commit());
            for (int i = 0; fellBack() && i < receipts.length; i++) {
                settlements.onAdmitted(receipts[i]);
            }
            return completedFuture(observed(new Decision(Verdict.ADMITTED, List.of(receipts))));
        }
        return rollBack().thenApply(done -> outcome.failed() ? outcome : observed(refusal()));
    }

    private Decision observed(Decision result) {
        for (int i = 0; i < receipts.length; i++) {
            if (!stranded.contains(charges.get(i))) {
                fallback.observe(result.receipts().get(i));
            }
        }
        return result;
    }

    /** A roll-back that meets an outage leaves its charge standing, which errs on the safe side. A slot is released later. */
    private CompletableFuture<?> rollBack() {
        List<Charged> undone = List.copyOf(charged);
        charged.clear();
        return StoreUnavailableException.tolerate(Futures.all(undone.stream()
                .map(each -> each.participant().rollBack(each.result()).whenComplete((done, failure) -> {
                    if (failure != null) {
                        each.participant().charges().forEach(settlements::abandon);
                    }
                }))));
    }

    private Decision refusal() {
        return new Decision(
                Verdict.REFUSED, Stream.of(receipts).map(Charge::takenBack).toList());
    }
}
