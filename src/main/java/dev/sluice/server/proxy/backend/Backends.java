package dev.sluice.server.proxy.backend;

import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.text.Words;
import dev.sluice.support.time.Micros;
import io.netty.util.NetUtil;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/** Resolves the upstreams' host names, and balances requests across their addresses. All event loops share it. */
public final class Backends {
    /** How often {@link #resolve} is meant to run. The JDK itself keeps each answer for 30 s. */
    public static final long RESOLVE_MICROS = Micros.SECOND;

    private static final ThrottledLog LOG = new ThrottledLog(Backends.class);
    private static final ThrottledLog SKIPS = new ThrottledLog(Backends.class);
    private static final ThrottledLog RECOVERIES = new ThrottledLog(Backends.class);
    private static final long LEAST_CONNECT_MILLIS = 1_000;
    private static final long CONNECT_MILLIS = 10_000;

    /** This is used when there are other backends to try, and leaves time for one lost packet to be sent again. */
    private static final long CONNECT_MILLIS_WITH_A_CHOICE = 2_000;

    /** Finds every address of a host name. It may block. */
    public interface Resolver {
        InetAddress[] addressesOf(String name) throws UnknownHostException;
    }

    /** One address of one upstream. */
    public final class Target {
        final Upstream upstream;
        final InetSocketAddress address;
        final AtomicInteger underWay = new AtomicInteger();
        private final Health health = new Health();

        private Target(Upstream upstream, InetSocketAddress address) {
            this.upstream = upstream;
            this.address = address;
        }

        /** Records that a request or a connection that was begun at this time has gone well. */
        public void onSuccess(long sentNanos) {
            if (health.onSuccess(sentNanos) && targets.size() > 1) {
                RECOVERIES.warn(() -> "The backend at " + this + " is in use again");
            }
        }

        /** Records a 502, 503 or 504, or the lack of any answer. */
        public void onFailure(long sentNanos, long nowNanos) {
            onFailure(sentNanos, nowNanos, false);
        }

        /** Records that a client has hung up while it waited for the answer. */
        public void onGivenUp(long sentNanos) {
            health.onGivenUp(sentNanos);
        }

        private void onFailure(long sentNanos, long nowNanos, boolean grave) {
            if (health.onFailure(sentNanos, nowNanos, grave, others()) && targets.size() > 1) {
                SKIPS.warn(() -> "The backend at " + this + " keeps failing, so it is left out for now");
            }
        }

        public void onUnreachable(Throwable cause, long sentNanos, long nowNanos) {
            SKIPS.warn(() -> "The backend at " + this + " cannot be reached: "
                    + Words.printable(String.valueOf(cause.getMessage())));
            health.onFailure(sentNanos, nowNanos, true, others());
        }

        private List<Health> others() {
            return targets.stream()
                    .filter(other -> other != this)
                    .map(other -> other.health)
                    .toList();
        }

        /** The backends of which this is one. */
        Backends group() {
            return Backends.this;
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
    private final Duration timeout;
    final @Nullable SSLContext tls;
    private volatile List<Target> targets = List.of();

    /**
     * @param timeout how long a backend may take to begin its response
     * @param tls decides which certificates are trusted. It is null if no upstream uses TLS.
     */
    public Backends(List<Upstream> upstreams, Resolver resolver, Duration timeout, @Nullable SSLContext tls) {
        this.timeout = timeout;
        this.tls = tls;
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

    /**
     * Returns the healthy target with the fewest requests under way, or one that is due for a trial, or null if all have
     * been tried. Those that are left out are used when there is no other, so that clients get a backend's own answer.
     */
    public @Nullable Target choose(List<Target> tried, long nowNanos) {
        List<Target> all = targets;
        int start = all.size() < 2 ? 0 : ThreadLocalRandom.current().nextInt(all.size());
        Target best = null;
        long fewest = Long.MAX_VALUE;
        for (int i = 0; i < all.size(); i++) {
            Target target = all.get((start + i) % all.size());
            if (tried.contains(target)) {
                continue;
            }
            if (target.health.hangs(nowNanos)) {
                target.onFailure(nowNanos, nowNanos, true);
            }
            boolean leftOut = target.health.isLeftOut();
            if (leftOut && target.health.claimTrial(nowNanos, timeout.toNanos())) {
                return target;
            }
            long load = target.underWay.get() + (leftOut ? (long) Integer.MAX_VALUE : 0);
            if (load < fewest) {
                best = target;
                fewest = load;
            }
        }
        return best;
    }

    public Duration timeout() {
        return timeout;
    }

    /** How long connecting may take. */
    public int connectMillis() {
        long most = targets.size() > 1 ? CONNECT_MILLIS_WITH_A_CHOICE : CONNECT_MILLIS;
        return (int) Math.min(most, Math.max(LEAST_CONNECT_MILLIS, timeout.toMillis()));
    }
}
