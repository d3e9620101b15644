package dev.sluice.store.shared;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.util.Words;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeoutException;
import java.util.function.LongConsumer;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** What is known of the Redis servers. Each change is logged once, however often the fault is met. */
public final class StoreHealth {
    private static final Logger LOG = Logger.getLogger(StoreHealth.class);
    private static final String WRONG_PASSWORD = "the password is wrong or missing (quarkus.redis.password)";

    /**
     * One primary, or the means of finding them.
     *
     * @param fault why it cannot be used, if it cannot
     * @param evictionPolicy its {@code maxmemory-policy}, if it has told
     */
    public record Server(
            String address,
            @Nullable String fault,
            @Nullable String evictionPolicy) {
        public boolean evicts() {
            return evictionPolicy != null && !evictionPolicy.equals("noeviction");
        }
    }

    private final Map<String, Server> servers = new ConcurrentHashMap<>();
    private volatile LongConsumer latencyNanos = nanos -> {};

    public void up(String address) {
        Server before = server(address);
        servers.put(address, new Server(address, null, before.evictionPolicy()));
        if (before.fault() != null) {
            LOG.infof("Redis at %s is back", address);
        }
    }

    public void down(String address, Throwable failure) {
        Server before = server(address);
        String fault = describe(failure);
        boolean password = fault.equals(WRONG_PASSWORD);
        boolean news = password
                ? servers().stream().noneMatch(server -> fault.equals(server.fault()))
                : before.fault() == null;
        servers.put(address, new Server(address, fault, before.evictionPolicy()));
        if (news) {
            LOG.warnf(
                    "Redis at %s cannot be used: %s. Rules follow their on-store-failure until it can", address, fault);
        }
    }

    public void evictionPolicy(String address, String policy) {
        Server before = server(address);
        Server after = new Server(address, before.fault(), policy);
        servers.put(address, after);
        if (after.evicts() && !policy.equals(before.evictionPolicy())) {
            LOG.warnf(
                    "Redis at %s has maxmemory-policy %s, so it may drop live counters. Set it to noeviction",
                    address, policy);
        }
    }

    public void forget(String address) {
        servers.remove(address);
    }

    private Server server(String address) {
        return servers.getOrDefault(address, new Server(address, null, null));
    }

    private static String describe(Throwable failure) {
        String message = Words.printable(
                requireNonNullElse(failure.getMessage(), failure.getClass().getSimpleName()));
        if (message.startsWith("WRONGPASS") || message.startsWith("NOAUTH")) {
            return WRONG_PASSWORD;
        }
        return failure instanceof TimeoutException ? "no answer in time" : message.replaceFirst("\\.$", "");
    }

    public void answered(long nanos) {
        latencyNanos.accept(nanos);
    }

    /** Reports how long each answered call of the script took. */
    public void onLatency(LongConsumer nanos) {
        latencyNanos = nanos;
    }

    public List<Server> servers() {
        return servers.values().stream()
                .sorted(Comparator.comparing(Server::address))
                .toList();
    }

    public boolean allUp() {
        return !servers.isEmpty() && servers.values().stream().allMatch(server -> server.fault() == null);
    }
}
