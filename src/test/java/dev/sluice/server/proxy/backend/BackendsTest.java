package dev.sluice.server.proxy.backend;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class BackendsTest {
    private static List<String> inOrderOfChoice(Backends backends, long nowNanos) {
        List<Backends.Target> tried = new ArrayList<>();
        for (Backends.Target next; (next = backends.choose(tried, nowNanos)) != null; ) {
            tried.add(next);
        }
        return tried.stream()
                .map(target -> target.address().getAddress().getHostAddress())
                .toList();
    }

    private static long seconds(long count) {
        return TimeUnit.SECONDS.toNanos(count);
    }

    private static List<Backends.Target> two() {
        Backends backends = new Backends(
                List.of(Upstream.parse("http://127.0.0.1:1"), Upstream.parse("http://127.0.0.1:2")),
                InetAddress::getAllByName,
                Duration.ofMinutes(1),
                null);
        backends.resolve();
        Backends.Target first = backends.choose(List.of(), 0);
        Backends.Target second = backends.choose(List.of(first), 0);
        // The first is now chosen whenever it is well.
        second.underWay.incrementAndGet();
        return List.of(first, second);
    }

    private static boolean isChosen(Backends.Target target, long second) {
        return target.group().choose(List.of(), seconds(second)) == target;
    }

    private static void fail(Backends.Target target, int times, long second) {
        IntStream.range(0, times).forEach(i -> target.onFailure(seconds(second) - 1, seconds(second)));
    }

    @Test
    void aBackendThatKeepsFailingIsLeftOutForAGrowingTimeAndThenTriedOnce() {
        Backends.Target sick = two().get(0);
        fail(sick, 2, 0);
        sick.onSuccess(0);
        fail(sick, 2, 0);
        assertThat(isChosen(sick, 0)).isTrue();
        fail(sick, 9, 0);
        sick.onSuccess(-1);
        long now = 0;
        for (long pause : List.of(2, 4, 8, 16, 32, 32)) {
            now += pause;
            assertThat(List.of(isChosen(sick, now - 1), isChosen(sick, now), isChosen(sick, now)))
                    .containsExactly(false, true, false);
            fail(sick, 1, now);
        }
        assertThat(isChosen(sick, now + 32)).isTrue();
        assertThat(isChosen(sick, now + 64))
                .as("after a trial that never reported")
                .isTrue();
        sick.onSuccess(seconds(now + 92));
        assertThat(List.of(isChosen(sick, now + 92), isChosen(sick, now + 92))).containsOnly(true);
    }

    @Test
    void theLastBackendIsNeverLeftOutAndTheOthersComeBackSoonAfterIt() {
        List<Backends.Target> both = two();
        for (int second = 0; second <= 100; second++) {
            fail(both.get(0), 3, second);
            fail(both.get(1), 3, second);
            assertThat(isChosen(both.get(1), second)).isTrue();
        }
        both.get(1).onSuccess(seconds(101));
        assertThat(List.of(isChosen(both.get(0), 101), isChosen(both.get(0), 102)))
                .containsExactly(false, true);
    }

    @Test
    void aBackendIsLeftOutIfClientsKeepGivingUpAndItAnswersNobody() {
        Backends.Target target = two().get(0);
        IntStream.range(0, 3).forEach(i -> target.onGivenUp(0));
        target.onSuccess(0);
        assertThat(isChosen(target, 20)).isTrue();
        IntStream.range(0, 3).forEach(i -> target.onGivenUp(seconds(20)));
        assertThat(List.of(isChosen(target, 30), isChosen(target, 31), isChosen(target, 32), isChosen(target, 33)))
                .containsExactly(true, false, false, true);
    }

    @Test
    void aNameStandsForItsPresentAddressesAndTheLeastBusyComesFirst() throws IOException {
        Deque<InetAddress[]> answers = new ArrayDeque<>();
        answers.add(
                new InetAddress[] {InetAddress.getAllByName("127.0.0.2")[0], InetAddress.getAllByName("127.0.0.3")[0]});
        answers.add(InetAddress.getAllByName("127.0.0.4"));
        Backends backends = new Backends(
                List.of(Upstream.parse("http://my_app:9000")),
                name -> Optional.ofNullable(answers.poll()).orElseThrow(() -> new UnknownHostException(name)),
                Duration.ofMinutes(1),
                null);
        backends.resolve();
        assertThat(inOrderOfChoice(backends, 0)).containsExactlyInAnyOrder("127.0.0.2", "127.0.0.3");
        Backends.Target busy = backends.choose(List.of(), 0);
        Backends.Target idle = backends.choose(List.of(busy), 0);

        busy.underWay.incrementAndGet();
        assertThat(backends.choose(List.of(), 0)).isSameAs(idle);
        idle.onUnreachable(new IOException("refused"), 0, 0);
        assertThat(backends.choose(List.of(), 0)).isSameAs(busy);
        assertThat(backends.choose(List.of(), TimeUnit.SECONDS.toNanos(2))).isSameAs(idle);

        backends.resolve();
        assertThat(inOrderOfChoice(backends, 0)).containsExactly("127.0.0.4");
        backends.resolve();
        assertThat(inOrderOfChoice(backends, 0))
                .as("after a look-up that failed")
                .containsExactly("127.0.0.4");
    }
}
