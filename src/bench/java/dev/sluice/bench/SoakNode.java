package dev.sluice.bench;

import dev.sluice.Child;
import dev.sluice.Node;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.stream.Stream;

/** One node of the soak, with its proxy and its state directory. It can be restarted as behind a load balancer. */
final class SoakNode implements AutoCloseable {
    final int proxyPort = Child.freePort();

    /** Clients hold this while they use the node, so a restart begins only once they have all been answered. */
    final Lock inUse;

    private final ReentrantReadWriteLock rotation = new ReentrantReadWriteLock(true);
    private final String[] settings;
    private volatile Node node;

    SoakNode(Path state, List<String> routes, String... shared) {
        inUse = rotation.readLock();
        settings = Stream.concat(
                        Stream.concat(routes.stream(), Stream.of(shared)),
                        Stream.of(
                                "-Xmx256m",
                                "sluice.state-dir=" + state,
                                "sluice.proxy-port=" + proxyPort,
                                "quarkus.shutdown.delay=0"))
                .toArray(String[]::new);
        node = new Node(settings).ready();
    }

    Node node() {
        return node;
    }

    /** Returns what the old process logged. */
    String restart() {
        rotation.writeLock().lock();
        try (Node old = node) {
            old.stop("TERM");
            node = new Node(settings).ready();
            return old.child().output();
        } finally {
            rotation.writeLock().unlock();
        }
    }

    @Override
    public void close() {
        node.close();
    }
}
