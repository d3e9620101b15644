package dev.sluice.http;

import dev.sluice.engine.decision.Charges;
import dev.sluice.support.time.ManualClock;
import io.quarkus.test.Mock;
import jakarta.inject.Singleton;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Replaces the service's clock. */
@Mock
@Singleton
public class TestClock extends ManualClock {
    /** The threads that have asked the time. */
    final Set<String> readers = ConcurrentHashMap.newKeySet();

    public TestClock() {
        super(Charges.START);
    }

    @Override
    public long nowMicros() {
        readers.add(Thread.currentThread().getName());
        return super.nowMicros();
    }
}
