package dev.sluice.store.shared;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Child;
import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Charges;
import dev.sluice.rules.limit.Mode;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.support.time.ManualClock;
import dev.sluice.support.time.Micros;
import java.lang.ref.WeakReference;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class RefusalCacheTest {
    private final ManualClock clock = new ManualClock(Charges.START);
    private final RefusalCache cache = new RefusalCache(clock);

    private static List<Charge> question(String client) {
        return List.of(Charges.sliding("rule", client, Charges.limit(1, 60)));
    }

    private WeakReference<Charge> refuse(String client) {
        List<Charge> charges = question(client);
        MemoryStore store = new MemoryStore(clock, 1 << 20);
        store.decide(charges, Mode.CONSUME).join();
        cache.prepare(charges).accept(store.decide(charges, Mode.CONSUME).join());
        return new WeakReference<>(charges.get(0));
    }

    @Test
    void aFullCacheKeepsItsRefusalsAndTakesOthersAfterASweep() {
        refuse("ana");
        IntStream.range(0, 20_000).forEach(i -> refuse("client-" + i));
        refuse("ben");
        assertThat(cache.find(question("ana"))).isNotNull();
        assertThat(cache.find(question("ben"))).isNull();

        clock.advance(Micros.SECOND);
        refuse("ana");
        assertThat(cache.find(question("ana"))).isNotNull();
        cache.sweep();
        refuse("ben");
        assertThat(cache.find(question("ben"))).isNotNull();
    }

    @Test
    void aSweepFreesTheRefusalsThatHaveEndedAndKeepsTheOthers() {
        WeakReference<Charge> old = refuse("ana");
        clock.advance(Micros.SECOND);
        refuse("ben");
        cache.sweep();
        assertThat(cache.find(question("ben"))).isNotNull();
        Child.eventually(() -> {
            System.gc();
            return old.get() == null;
        });
    }
}
