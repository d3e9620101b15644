package dev.sluice.server.proxy.backend;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Child;
import dev.sluice.Programs;
import dev.sluice.StartsServers;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import io.vertx.core.dns.AddressResolverOptions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class BackendsTest extends StartsServers {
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
    void aNameStandsForItsPresentAddressesAndTheLeastBusyComesFirst(@TempDir Path folder) throws IOException {
        Path hosts = Files.writeString(folder.resolve("hosts"), "127.0.0.2 my_app\n127.0.0.3 my_app\n");
        Files.setPosixFilePermissions(folder, PosixFilePermissions.fromString("rwxr-xr-x"));
        int port = Child.freePort();
        Child dns = run(new Child(
                        Programs.require("dnsmasq", "dnsmasq-base"),
                        "--no-daemon",
                        "--conf-file=/dev/null",
                        "--port=" + port,
                        "--listen-address=127.0.0.1",
                        "--bind-interfaces",
                        "--no-resolv",
                        "--no-hosts",
                        "--addn-hosts=" + hosts))
                .awaitPort(port);
        Vertx vertx = Vertx.vertx(new VertxOptions()
                .setAddressResolverOptions(new AddressResolverOptions()
                        .addServer("127.0.0.1:" + port)
                        .setSearchDomains(List.of())));
        run(() -> vertx.close().toCompletionStage().toCompletableFuture().join());
        Backends backends = new Backends(List.of(Upstream.parse("http://my_app:9000")), vertx);
        Child.eventually(
                () -> backends.resolve().thenApply(done -> backends.size()).join() == 2);
        Backends.Target busy = backends.choose(List.of(), System.nanoTime());
        Backends.Target idle = backends.choose(List.of(busy), System.nanoTime());

        busy.underWay.incrementAndGet();
        assertThat(backends.choose(List.of(), System.nanoTime())).isSameAs(idle);
        long before = System.nanoTime();
        idle.onUnreachable(new IOException("refused"));
        assertThat(backends.choose(List.of(), before)).isSameAs(busy);
        assertThat(backends.choose(List.of(), System.nanoTime() + TimeUnit.SECONDS.toNanos(2)))
                .isSameAs(idle);

        Files.writeString(hosts, "127.0.0.4 my_app\n");
        dns.signal("HUP");
        Child.eventually(() -> backends.resolve()
                .thenApply(done -> inOrderOfChoice(backends, before))
                .join()
                .equals(List.of("127.0.0.4")));
    }
}
