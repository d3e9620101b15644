package dev.sluice.engine.hold;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.engine.Asking;
import dev.sluice.engine.Limiter;
import dev.sluice.engine.decision.Decision;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.rules.request.Request;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.support.time.ManualClock;
import dev.sluice.support.time.Micros;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** An edit of an in-flight rule's timeout frees no slot that is being renewed. */
class TimeoutEditsTest {
    private final ManualClock clock = new ManualClock(Micros.DAY * 20_000);
    private final MemoryStore store = new MemoryStore(clock, 1 << 26);

    private static RuleSet rules(String timeout) {
        return RuleSetReader.parse("rules: [{name: a, algorithm: in-flight, limits: 5, timeout: " + timeout + "}]");
    }

    private Limiter node(String timeout) {
        return new Limiter(rules(timeout), store, clock, new Limiter.Options(null, 0, 0));
    }

    private static Hold take(Limiter node) {
        Decision decision = node.decide(Request.EMPTY, Asking.AT_ONCE).join();
        assertThat(decision.allowed()).isTrue();
        return node.holds().open(decision);
    }

    private void assertFullFor(int seconds, Limiter node) {
        for (int second = 0; second < seconds; second++) {
            assertThat(node.decide(Request.EMPTY, Asking.AT_ONCE).join().allowed())
                    .as("second %d", second)
                    .isFalse();
            clock.advance(Micros.SECOND);
            store.sweepAll();
        }
    }

    @ParameterizedTest
    @CsvSource({"5m, 10s", "5m, 1s", "10s, 5m"})
    void liveSlotsStayTaken(String before, String after) {
        Limiter node = node(before);
        List<Hold> holds =
                new ArrayList<>(Stream.generate(() -> take(node)).limit(5).toList());
        assertFullFor(60, node);

        node.reload(rules(after));
        holds.remove(0).release().join();
        holds.add(take(node));
        assertFullFor(700, node);

        holds.forEach(hold -> hold.release().join());
        assertThat(node.decide(Request.EMPTY, Asking.AT_ONCE)
                        .join()
                        .readings()
                        .get(0)
                        .used())
                .isEqualTo(1);
    }

    @Test
    void anotherNodeHasTimeToHearOfTheEditAndALostSlotThenFreesItselfSooner() {
        Limiter first = node("5m");
        Limiter second = node("5m");
        List<Hold> holds = Stream.generate(() -> take(second)).limit(4).toList();
        first.decide(Request.EMPTY, Asking.withPermit(0, true)).join();
        clock.advance(Micros.MINUTE);

        first.reload(rules("10s"));
        assertFullFor(2, first);
        second.reload(rules("10s"));
        clock.advance(10 * Micros.SECOND);

        Hold fifth = take(first);
        assertFullFor(60, first);
        holds.forEach(hold -> hold.release().join());
        fifth.release().join();
    }
}
