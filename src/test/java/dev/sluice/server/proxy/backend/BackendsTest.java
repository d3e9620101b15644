package dev.sluice.server.proxy.backend;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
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

    @Test
    void aNameStandsForItsPresentAddressesAndTheLeastBusyComesFirst() throws IOException {
        Deque<InetAddress[]> answers = new ArrayDeque<>();
        answers.add(
                new InetAddress[] {InetAddress.getAllByName("127.0.0.2")[0], InetAddress.getAllByName("127.0.0.3")[0]});
        answers.add(InetAddress.getAllByName("127.0.0.4"));
        Backends backends = new Backends(
                List.of(Upstream.parse("http://my_app:9000")),
                name -> Optional.ofNullable(answers.poll()).orElseThrow(() -> new UnknownHostException(name)));
        backends.resolve();
        assertThat(inOrderOfChoice(backends, 0)).containsExactlyInAnyOrder("127.0.0.2", "127.0.0.3");
        Backends.Target busy = backends.choose(List.of(), 0);
        Backends.Target idle = backends.choose(List.of(busy), 0);

        busy.underWay.incrementAndGet();
        assertThat(backends.choose(List.of(), 0)).isSameAs(idle);
        idle.onUnreachable(new IOException("refused"), 0);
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
