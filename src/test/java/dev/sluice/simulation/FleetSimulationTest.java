package dev.sluice.simulation;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import dev.sluice.store.redis.RedisRig;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("long")
class FleetSimulationTest {
    @AutoClose
    private static RedisRig rig;

    @BeforeAll
    static void start() {
        rig = new RedisRig();
    }

    /** {@code -Dseeds=500} searches further. */
    @Test
    void everyRequestIsAnsweredAndThePromisesHold() {
        Map<String, Integer> seen = new TreeMap<>();
        for (long seed = 0; seed < Integer.getInteger("seeds", 20); seed++) {
            assertThatCode(new FleetSimulation(rig, seed, seen)::run)
                    .as("seed %d", seed)
                    .doesNotThrowAnyException();
        }
        assertThat(seen)
                .containsKeys(
                        "hang-up",
                        "banned",
                        "banned in an outage",
                        "ban ended",
                        "3 slots",
                        "1 of 2 settled",
                        "0 of 1 settled",
                        "0 of 0 settled",
                        "retry",
                        "full window",
                        "paced admitted",
                        "tight refused",
                        "leased refused",
                        "both admitted");
    }
}
