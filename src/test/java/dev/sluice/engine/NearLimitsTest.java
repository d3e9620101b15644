package dev.sluice.engine;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Charges;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.stats.Outcome;
import dev.sluice.engine.stats.Statistics;
import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.request.Request;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.support.time.ManualClock;
import dev.sluice.support.time.Micros;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class NearLimitsTest {
    private final ManualClock clock = new ManualClock(Charges.START);
    private final List<String> notices = new ArrayList<>();

    private Limiter limiter(String rule) {
        Limiter limiter = new Limiter(
                RuleSetReader.parse("rules: [{name: a, notify-at: 80%, " + rule + "}]"),
                new MemoryStore(clock, 1 << 20),
                clock,
                new Limiter.Options(null, 0, 0));
        limiter.statistics().listen(new Statistics.Listener() {
            @Override
            public void onOutcome(Outcome outcome, Charge charge, Decision decision) {}

            @Override
            public void onNearLimit(Charge charge, Limit limit) {
                notices.add(limit.toString());
            }
        });
        return limiter;
    }

    @Test
    void aCounterThatHoversAroundTheMarkIsAnnouncedOnceInEachWindow() {
        Limiter limiter = limiter("limits: [10/minute, 1000/hour]");
        IntStream.range(0, 7).forEach(i -> limiter.decideNow(Request.EMPTY));
        assertThat(notices).isEmpty();

        IntStream.range(0, 3).forEach(i -> limiter.holds().cancel(limiter.decideNow(Request.EMPTY)));
        assertThat(notices).containsExactly("10/1m");

        clock.advance(Micros.MINUTE);
        IntStream.range(0, 20).forEach(i -> limiter.decideNow(Request.EMPTY));
        assertThat(notices).containsExactly("10/1m", "10/1m");
    }

    @Test
    void aReportedCostCanCrossTheMark() {
        Limiter limiter = limiter("limits: 100/hour, cost: reported");
        String permit = limiter.holds()
                .permit(limiter.decide(Request.EMPTY, Asking.withPermit(0, true))
                        .join());
        limiter.holds().open(limiter.decideNow(Request.EMPTY)).settle(70L, 200).join();
        assertThat(notices).isEmpty();

        limiter.holds().settle(permit, 10L, 200).join();
        assertThat(notices).containsExactly("100/1h");
    }
}
