package dev.sluice.store.redis;

import dev.sluice.support.time.Clock;

/** An estimate of Redis's clock. It is corrected whenever the script finds that it was too far off. */
final class RedisTime {
    private final Clock clock;
    private volatile long aheadMicros;

    RedisTime(Clock clock) {
        this.clock = clock;
    }

    long nowMicros() {
        return clock.nowMicros() + aheadMicros;
    }

    void learn(long redisMicros) {
        aheadMicros = redisMicros - clock.nowMicros();
    }
}
