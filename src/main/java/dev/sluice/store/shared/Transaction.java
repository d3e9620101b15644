package dev.sluice.store.shared;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.ChargeLists;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.rules.limit.Mode;
import dev.sluice.support.tasks.CurrentLoop;
import dev.sluice.support.tasks.Futures;
import dev.sluice.support.tasks.ThrottledLog;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Makes one all-or-nothing decision out of several participants. They charge in turn. After a refusal the rest only
 * peek, so that the answer has the longest wait, and those that had charged roll back. The fallback comes last, and
 * decides the charges of every participant that met an outage.
 */
final class Transaction {
    private static final ThrottledLog LOG = new ThrottledLog(Transaction.class);

    private record Charged(Participant participant, Decision result) {}

    private final SharedStore store;
    private final List<Charge> charges;

    /** The refusal by this node's share of a recovering counter, if any. The store is then only asked to peek. */
    private final @Nullable Decision overShare;

    private final Mode mode;
    private final Deque<Participant> participants;
    private final Consumer<Decision> cacheRefusal;
    private final Charge[] receipts;
    private final List<Charged> charged = new ArrayList<>(2);
    private final List<Charge> stranded = new ArrayList<>(0);
    private final CompletableFuture<Decision> result = new CompletableFuture<>();
    private Decision outcome = Decision.UNLIMITED;
    /** Whether asking again would cost a round trip, which makes a refusal worth caching. */
    private boolean remote;

    Transaction(SharedStore store, List<Charge> charges, Mode asked) {
        this.store = store;
        this.charges = charges;
        this.overShare = asked.canRefuse() ? store.fallback.refusalWhileRecovering(charges) : null;
        this.mode = overShare == null ? asked : Mode.PEEK;
        this.participants = new ArrayDeque<>(store.counters.participants(charges, mode));
        this.cacheRefusal = store.refusals.prepare(charges);
        this.receipts = new Charge[charges.size()];
    }

    CompletableFuture<Decision> run() {
        attempt(this::askTheRest);
        return result;
    }

    /** If a step fails, what has been charged is given back before the failure is reported. */
    private void attempt(Runnable step) {
        try {
            step.run();
        } catch (RuntimeException | Error e) {
            LOG.watch(
                    Futures.start(this::rollBack)
                            .whenComplete((done, fault) -> result.completeExceptionally(Futures.cause(e))),
                    "A charge could not be given back");
        }
    }

    private void askTheRest() {
        Participant participant = participants.pollFirst();
        if (participant == null) {
            finish();
            return;
        }
        remote |= participant.isRemote();
        Executor loop = participant.isRemote() ? CurrentLoop.get() : Runnable::run;
        var unused = Futures.start(() -> participant.decide(currentMode()))
                .whenComplete((answer, failure) ->
                        attempt(() -> loop.execute(() -> attempt(() -> onAnswer(participant, answer, failure)))));
    }

    private void onAnswer(Participant participant, Decision answer, @Nullable Throwable failure) {
        if (failure == null) {
            if (answer.allowed() && currentMode().charges()) {
                charged.add(new Charged(participant, answer));
            }
            note(participant.charges(), answer);
        } else if (Futures.cause(failure) instanceof SplitRequiredException
                && participant.charges().size() > 1) {
            for (Charge charge : participant.charges()) {
                participants.addAll(store.counters.participants(List.of(charge), mode));
            }
        } else if (StoreUnavailableException.isCauseOf(failure)) {
            stranded.addAll(participant.charges());
            if (currentMode().charges() && !StoreUnavailableException.leftUnsent(failure)) {
                participant.charges().forEach(store.settlements::abandon);
            }
        } else {
            throw new CompletionException(Futures.cause(failure));
        }
        askTheRest();
    }

    private Mode currentMode() {
        return outcome.allowed() ? mode : Mode.PEEK;
    }

    /** Merges an answer into the outcome. A refusal overrides an admission, and a fault overrides both. */
    private void note(List<Charge> asked, Decision answer) {
        if (answer.failed() || outcome.allowed()) {
            outcome = answer;
        }
        for (int i = 0; i < answer.receipts().size(); i++) {
            receipts[charges.indexOf(asked.get(i))] = answer.receipts().get(i);
        }
    }

    private void finish() {
        if (!stranded.isEmpty()) {
            note(stranded, store.fallback.decide(stranded, currentMode()));
        }
        if (outcome.allowed() || charged.isEmpty()) {
            complete();
        } else {
            Futures.forwardFailure(rollBack().thenRun(this::complete), result);
        }
    }

    /** Commits last, because a failure in an earlier step rolls back, and a commit cannot be undone. */
    private void complete() {
        for (int i = 0; !outcome.failed() && i < receipts.length; i++) {
            receipts[i] = outcome.allowed() ? receipts[i] : receipts[i].takenBack();
            if (!stranded.contains(charges.get(i))) {
                store.fallback.observe(receipts[i]);
            } else if (outcome.allowed()) {
                store.settlements.onAdmittedLocally(receipts[i]);
            }
        }
        Decision answer = outcome.failed() ? outcome : new Decision(outcome.verdict(), List.of(receipts));
        updateRefusalCache(answer);
        if (!stranded.isEmpty()) {
            store.writeBack.wake();
            answer = answer.madeLocally();
        }
        while (!charged.isEmpty()) {
            charged.remove(charged.size() - 1).participant().commit();
        }
        result.complete(overShare != null && answer.allowed() ? overShare.madeLocally() : answer);
    }

    private void updateRefusalCache(Decision answer) {
        if (!mode.canRefuse()) {
            charges.forEach(charge -> store.refusals.forget(charge.spec(), charge.key()));
        } else if (answer.verdict() == Verdict.REFUSED
                && remote
                && stranded.isEmpty()
                && !ChargeLists.any(charges, Charge::isSlot)) {
            cacheRefusal.accept(answer);
        }
    }

    /**
     * Undoes the charges made so far. If that meets an outage, the charge stays, which errs on the safe side, except
     * that a slot is released later.
     */
    private CompletableFuture<Boolean> rollBack() {
        List<Charged> undone = List.copyOf(charged);
        charged.clear();
        return StoreUnavailableException.tolerate(Futures.all(undone.stream()
                .map(each -> each.participant().rollBack(each.result()).whenComplete((done, failure) -> {
                    if (failure != null) {
                        each.participant().charges().forEach(store.settlements::abandon);
                    }
                }))));
    }
}
