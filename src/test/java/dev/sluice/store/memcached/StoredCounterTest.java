package dev.sluice.store.memcached;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Charges;
import dev.sluice.store.algorithm.CounterState;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class StoredCounterTest {
    /** Write-backs and holds share one list, in which about one random number in 10,000 would look like a hold's time. */
    @Test
    void noHoldsIdIsMistakenForATime() {
        Charge charge = Charges.sliding("r", "ana", Charges.limit(3, 10));
        Map<Long, Long> holds = new LinkedHashMap<>();
        LongStream.rangeClosed(1, 100_000)
                .forEach(id -> holds.put(charge.withHold(-id).storedId(), Charges.START));
        StoredCounter written = StoredCounter.of(
                CounterState.empty(charge.spec().algorithm()), List.of(7L), holds, charge.spec(), Charges.START);

        StoredCounter read = StoredCounter.decode(written.encode(), charge.spec(), Charges.START);

        assertThat(read.backfills()).containsExactly(7L);
        assertThat(read.holds().equals(holds)).isTrue();
    }
}
