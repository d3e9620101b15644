package dev.sluice.store.memcached;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.store.shared.Member;
import dev.sluice.store.shared.Namespace;
import dev.sluice.store.shared.SharedBackend;
import dev.sluice.store.shared.SharedCounters;
import dev.sluice.store.shared.SharedValues;
import dev.sluice.store.shared.StoreHealth;
import dev.sluice.support.tasks.Futures;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.time.Clock;
import io.netty.channel.EventLoop;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Memcached as a fleet's shared store. */
public final class MemcachedBackend implements SharedBackend {
    private static final String NODES = "nodes";
    private static final String NODE = "node:";
    private static final int USUAL_PORT = 11_211;

    private final StoreHealth health = new StoreHealth("Memcached");
    private final Namespace namespace;
    private final ServerChoice servers;
    private final MemcachedCounters counters;
    private final SharedValues values;

    /** Each host is {@code host:port}. Throws {@link BadInputException} for one that is not. */
    public MemcachedBackend(List<String> hosts, Namespace namespace, EventLoop loop, Duration timeout, Clock clock) {
        servers = new ServerChoice(hosts.stream()
                .map(MemcachedBackend::address)
                .distinct()
                .map(address -> new MemcachedServer(address, loop, timeout.toMillis(), health, clock))
                .toList());
        this.namespace = namespace;
        counters = new MemcachedCounters(servers, namespace.prefix());
        values = new MemcachedValues(servers, namespace.prefix());
    }

    private static InetSocketAddress address(String text) {
        Matcher parts = Pattern.compile("(?:([\\w.-]+)|\\[([\\p{XDigit}:.]+)])(?::(\\d{1,5}))?")
                .matcher(text.strip());
        int port = !parts.matches() ? 0 : parts.group(3) == null ? USUAL_PORT : Integer.parseInt(parts.group(3));
        if (port < 1 || port > 65_535) {
            throw new BadInputException("each must be a host and a port, such as localhost:11211");
        }
        return InetSocketAddress.createUnresolved(
                requireNonNullElse(parts.group(1), parts.group(2)).toLowerCase(Locale.ROOT), port);
    }

    @Override
    public CompletableFuture<?> start() {
        return Futures.all(servers.all().stream().map(MemcachedServer::start));
    }

    @Override
    public CompletableFuture<?> stop() {
        return Futures.all(servers.all().stream().map(MemcachedServer::stop));
    }

    @Override
    public SharedCounters counters() {
        return counters;
    }

    @Override
    public SharedValues values() {
        return values;
    }

    /** Each node has an item that expires on Memcached's clock, and one more item lists their ids. */
    @Override
    public CompletableFuture<List<Member>> announce(Member self, int aliveSeconds) {
        return values.put(NODE + self.id(), self.description(), aliveSeconds + 1)
                .thenCompose(announced -> values.read(NODES, SharedValues.Value.ABSENT))
                .thenCompose(list -> members(list, self).thenCompose(alive -> {
                    // If another node changes the list first, the next heartbeat tries again.
                    String ids = alive.stream().map(Member::id).collect(Collectors.joining("\n"));
                    return ids.equals(list.text())
                            ? completedFuture(alive)
                            : values.replace(NODES, list, ids).thenApply(replaced -> alive);
                }));
    }

    /** Returns those of the listed nodes, and this one, whose items have not expired. */
    private CompletableFuture<List<Member>> members(SharedValues.Value list, Member self) {
        Stream<String> listed = list.text().lines().filter(id -> id.matches("[\\w-]{1,64}"));
        Stream<CompletableFuture<Stream<Member>>> members = Stream.concat(listed, Stream.of(self.id()))
                .distinct()
                .map(id -> values.read(NODE + id, SharedValues.Value.ABSENT)
                        .thenApply(value -> Member.parse(id, value.text())));
        return Futures.results(members)
                .thenApply(read -> read.stream().flatMap(alive -> alive).toList());
    }

    @Override
    public boolean lends() {
        return false;
    }

    @Override
    public StoreHealth health() {
        return health;
    }

    @Override
    public String description() {
        return "Memcached at "
                + servers.all().stream().map(server -> server.name).collect(Collectors.joining(", "))
                + namespace.described();
    }
}
