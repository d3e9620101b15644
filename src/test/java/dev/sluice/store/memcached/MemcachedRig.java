package dev.sluice.store.memcached;

import dev.sluice.MemcachedProcess;
import dev.sluice.engine.decision.Charges;
import dev.sluice.engine.decision.Store;
import dev.sluice.store.shared.Namespace;
import dev.sluice.support.time.Clock;
import io.netty.channel.nio.NioEventLoopGroup;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** A real Memcached, and nodes' counters on it that have no refusal cache and no fallback. */
final class MemcachedRig implements AutoCloseable {
    final MemcachedProcess memcached;
    private final NioEventLoopGroup loops = new NioEventLoopGroup(2);
    private final List<MemcachedBackend> backends = new ArrayList<>();

    MemcachedRig(String... options) {
        memcached = new MemcachedProcess(options).start();
    }

    MemcachedCounters counters(Clock clock) {
        MemcachedBackend backend = new MemcachedBackend(
                List.of(memcached.host()), Namespace.DEFAULT, loops.next(), Duration.ofSeconds(30), clock);
        backend.start().join();
        backends.add(backend);
        return (MemcachedCounters) backend.counters();
    }

    Store store(Clock clock) {
        return Charges.storeOf(counters(clock), () -> {});
    }

    Store emptyStore(Clock clock) {
        disconnect();
        memcached.call("flush_all");
        return store(clock);
    }

    private void disconnect() {
        backends.forEach(backend -> backend.stop().join());
        backends.clear();
    }

    @Override
    public void close() {
        disconnect();
        loops.shutdownGracefully(0, 1, TimeUnit.SECONDS).awaitUninterruptibly();
        memcached.close();
    }
}
