package dev.sluice.server.proxy.backend;

import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.text.Words;
import dev.sluice.support.time.Micros;
import io.netty.util.NetUtil;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Resolves the upstreams' host names, and balances requests across their addresses. All event loops share it. */
public final class Backends {
    /** How often {@link #resolve} is meant to run. The JDK itself keeps each answer for 30 s. */
    public static final long RESOLVE_MICROS = Micros.SECOND;

    private static final ThrottledLog LOG = new ThrottledLog(Backends.class);
    private static final ThrottledLog SKIPS = new ThrottledLog(Backends.class);
    private static final long SKIP_NANOS = TimeUnit.SECONDS.toNanos(2);

    /** Finds every address of a host name. It may block. */
    public interface Resolver {
        InetAddress[] addressesOf(String name) throws UnknownHostException;
    }

    /** One address of one upstream. */
    public static final class Target {
        final Upstream upstream;
        final InetSocketAddress address;
        final AtomicInteger underWay = new AtomicInteger();
        private volatile long skippedUntilNanos = Long.MIN_VALUE;

        private Target(Upstream upstream, InetSocketAddress address) {
            this.upstream = upstream;
            this.address = address;
        }

        /** Avoids this target for a while, unless there is no other. */
        public void onUnreachable(Throwable cause, long nowNanos) {
            SKIPS.warn(() -> "The backend at " + this + " cannot be reached: "
                    + Words.printable(String.valueOf(cause.getMessage())));
            skippedUntilNanos = nowNanos + SKIP_NANOS;
        }

        @Override
        public String toString() {
            return NetUtil.toSocketAddressString(address);
        }

        public InetSocketAddress address() {
            return address;
        }

        public Upstream upstream() {
            return upstream;
        }
    }

    private final Map<Upstream, List<Target>> byUpstream = new LinkedHashMap<>();
    private final Resolver resolver;
    private volatile List<Target> targets = List.of();

    public Backends(List<Upstream> upstreams, Resolver resolver) {
        upstreams.forEach(upstream -> byUpstream.put(upstream, List.of()));
        this.resolver = resolver;
    }

    /**
     * Resolves the host names. A name that fails to resolve keeps its previous addresses. This blocks, and only one
     * thread at a time may call it.
     */
    public void resolve() {
        for (Upstream upstream : List.copyOf(byUpstream.keySet())) {
            try {
                follow(
                        upstream,
                        Stream.of(resolver.addressesOf(upstream.name()))
                                .map(address -> new InetSocketAddress(address, upstream.port()))
                                .toList());
            } catch (UnknownHostException e) {
                LOG.warn(() -> "The backend " + upstream.host() + " cannot be resolved: "
                        + Words.printable(String.valueOf(e.getMessage())));
            }
        }
    }

    private void follow(Upstream upstream, List<InetSocketAddress> addresses) {
        List<Target> known = byUpstream.getOrDefault(upstream, List.of());
        byUpstream.put(
                upstream,
                addresses.stream()
                        .distinct()
                        .map(address -> known.stream()
                                .filter(target -> target.address.equals(address))
                                .findFirst()
                                .orElseGet(() -> new Target(upstream, address)))
                        .toList());
        targets = byUpstream.values().stream().flatMap(List::stream).toList();
    }

    /** The target with the fewest requests under way, or null if all have been tried. */
    public @Nullable Target choose(List<Target> tried, long nowNanos) {
        List<Target> all = targets;
        int start = all.size() < 2 ? 0 : ThreadLocalRandom.current().nextInt(all.size());
        Target best = null;
        long fewest = Long.MAX_VALUE;
        for (int i = 0; i < all.size(); i++) {
            Target target = all.get((start + i) % all.size());
            long load = target.underWay.get() + (nowNanos < target.skippedUntilNanos ? (long) Integer.MAX_VALUE : 0);
            if (load < fewest && !tried.contains(target)) {
                best = target;
                fewest = load;
            }
        }
        return best;
    }

    public int size() {
        return targets.size();
    }
}
