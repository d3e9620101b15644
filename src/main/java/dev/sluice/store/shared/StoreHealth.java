package dev.sluice.store.shared;

import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongConsumer;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/** What is known of the shared store's servers. Each change is logged once, however often a fault is met. */
public final class StoreHealth {
    private static final Logger LOG = Logger.getLogger(StoreHealth.class.getName());

    /**
     * One server, or the means of finding the servers.
     *
     * @param fault why it cannot be used, or null if it can
     * @param evictionPolicy what it does when its memory is full, or null if it has not said
     * @param evicts whether that policy may drop live counters
     * @param memoryUsed the fraction of its memory limit that it uses, or 0 if it has no limit or has not reported
     */
    public record Server(
            String address,
            @Nullable String fault,
            @Nullable String evictionPolicy,
            boolean evicts,
            double memoryUsed) {}

    private final String product;
    private final Map<String, Server> servers = new ConcurrentHashMap<>();

    private volatile LongConsumer latencyNanos = nanos -> {};

    /** {@code product} names the kind of store in messages. */
    public StoreHealth(String product) {
        this.product = product;
    }

    public void up(String address) {
        if (setFault(address, null) != null) {
            LOG.info(product + " at " + address + " is back");
        }
    }

    /**
     * Notes a fault. An outage is logged once, whatever its symptoms. A {@code misconfiguration} is logged even in the
     * middle of an outage, but only for the first server that has it.
     */
    public void down(String address, String fault, boolean misconfiguration) {
        boolean known = servers.values().stream().anyMatch(server -> fault.equals(server.fault()));
        boolean wasUp = setFault(address, fault) == null;
        if (misconfiguration ? !known : wasUp) {
            LOG.warning(product + " at " + address + " cannot be used: " + fault
                    + ". Rules follow their on-store-failure until it can");
        }
    }

    /** Sets the server's fault, and returns the one that it had. */
    private @Nullable String setFault(String address, @Nullable String fault) {
        Server old = server(address);
        servers.put(address, new Server(address, fault, old.evictionPolicy(), old.evicts(), old.memoryUsed()));
        return old.fault();
    }

    /** Notes what a server says of its memory. {@code warning} says how to stop it evicting, and is null if it does not. */
    public void memory(String address, double used, String policy, @Nullable String warning) {
        Server before = server(address);
        servers.put(address, new Server(address, before.fault(), policy, warning != null, used));
        if (warning != null && !policy.equals(before.evictionPolicy())) {
            LOG.warning(product + " at " + address + " " + warning);
        }
    }

    public void forget(String address) {
        servers.remove(address);
    }

    private Server server(String address) {
        return servers.getOrDefault(address, new Server(address, null, null, false, 0));
    }

    public void answered(long nanos) {
        latencyNanos.accept(nanos);
    }

    /** Sets the listener for the round-trip time of each answered call that carried decisions. */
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

    public String product() {
        return product;
    }
}
