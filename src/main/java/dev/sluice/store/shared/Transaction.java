package dev.sluice.store.shared;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.core.Charge;
import dev.sluice.core.Mode;
import dev.sluice.core.Verdict;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Makes one all-or-nothing decision out of parts: Cluster slots, leases, and last the fallback for any part that
 * failed. Each takes in turn. After a refusal the rest only peek, so that the wait is the longest of all, and those
 * that took give back.
 */
final class Transaction {
    private final Iterator<Participant> parts;
    private final Mode mode;
    private final Fallback fallback;
    private final List<Participant> taken = new ArrayList<>(2);
    private final List<Charge> stranded = new ArrayList<>(0);
    private Verdict verdict = Verdict.ADMITTED;

    Transaction(List<Participant> parts, Mode mode, Fallback fallback) {
        this.parts = parts.iterator();
        this.mode = mode;
        this.fallback = fallback;
    }

    CompletableFuture<Verdict> run() {
        while (parts.hasNext()) {
            Participant part = parts.next();
            CompletableFuture<Verdict> answer = part.decide(currentMode());
            if (!answer.isDone()) {
                return answer.handle((later, away) -> later).thenCompose(later -> {
                    note(part, later);
                    return run();
                });
            }
            note(part, answer.isCompletedExceptionally() ? null : answer.join());
        }
        return finish();
    }

    /** Whether any part was decided without Redis. */
    boolean fellBack() {
        return !stranded.isEmpty();
    }

    private Mode currentMode() {
        return verdict == Verdict.ADMITTED ? mode : Mode.PEEK;
    }

    private void note(Participant part, @Nullable Verdict answer) {
        if (answer == null) {
            stranded.addAll(part.charges());
        } else if (answer != Verdict.ADMITTED) {
            verdict = answer;
        } else if (currentMode() == Mode.CONSUME || currentMode() == Mode.FORCE) {
            taken.add(part);
        }
    }

    private CompletableFuture<Verdict> finish() {
        Verdict local = stranded.isEmpty() ? Verdict.ADMITTED : fallback.decide(stranded, currentMode());
        if (local != Verdict.ADMITTED) {
            verdict = local;
        }
        if (verdict == Verdict.ADMITTED || taken.isEmpty()) {
            taken.forEach(Participant::keep);
            return completedFuture(verdict);
        }
        CompletableFuture<?>[] undone = taken.stream().map(Participant::undo).toArray(CompletableFuture<?>[]::new);
        taken.forEach(part -> part.charges().forEach(Transaction::readAsUncharged));
        // A refund that fails leaves its charge standing, which errs on the safe side.
        return CompletableFuture.allOf(undone).handle((done, away) -> verdict);
    }

    private static void readAsUncharged(Charge charge) {
        for (int i = 0; i < charge.limits().size(); i++) {
            long remaining = charge.remaining(i) + charge.cost();
            charge.read(i, remaining, remaining >= charge.limits().get(i).burst() ? 0 : charge.resetMicros(i), 0);
        }
    }
}
