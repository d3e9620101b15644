package dev.sluice.store.shared;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Charges;
import dev.sluice.engine.decision.Decision;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Mode;
import dev.sluice.store.algorithm.Entry;
import dev.sluice.store.fallback.Fallback;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.support.time.ManualClock;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class TransactionTest {
    private final ManualClock clock = new ManualClock(Charges.START);
    private final List<String> endings = new ArrayList<>();

    @Test
    void aFailureAfterTheLastAnswerRollsBackWithoutHavingCommitted() {
        Fallback broken = new Fallback(
                new MemoryStore(clock, 1 << 20),
                spec -> {
                    throw new IllegalStateException("no share");
                },
                clock);
        SharedStore store = new SharedStore(new Admitting(), broken, clock);

        assertThatThrownBy(() -> Charges.admits(store, Charges.sliding("r", "ana", Charges.limit(9, 60))))
                .hasRootCauseMessage("no share");
        assertThat(endings).containsExactly("rollback");
    }

    private final class Admitting implements SharedCounters {
        @Override
        public List<Participant> participants(List<Charge> charges, Mode asked) {
            return List.of(new Participant() {
                @Override
                public List<Charge> charges() {
                    return charges;
                }

                @Override
                public CompletableFuture<Decision> decide(Mode mode) {
                    return new MemoryStore(clock, 1 << 20).decide(charges, mode);
                }

                @Override
                public void commit() {
                    endings.add("commit");
                }

                @Override
                public CompletableFuture<?> rollBack(Decision result) {
                    return completedFuture(endings.add("rollback"));
                }
            });
        }

        @Override
        public CompletableFuture<Boolean> settle(Charge receipt, long cost) {
            throw new UnsupportedOperationException();
        }

        @Override
        public CompletableFuture<Long> backfill(Charge charge, List<Entry> entries, long id) {
            throw new UnsupportedOperationException();
        }

        @Override
        public CompletableFuture<Void> reset(CounterSpec spec, CounterKey key) {
            throw new UnsupportedOperationException();
        }

        @Override
        public void configure(List<CounterSpec> specs) {}
    }
}
