package dev.sluice.engine.hold;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.engine.batch.Decision;
import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Receipt;
import dev.sluice.engine.decision.Store;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.limit.Algorithm;
import dev.sluice.rules.limit.CounterId;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.Mode;
import dev.sluice.rules.limit.Sharing;
import dev.sluice.support.tasks.Futures;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.Micros;
import java.security.SecureRandom;
import java.util.Base64;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Issues permits to callers, and settles each at most once.
 *
 * <p>Issuing puts a marker in the store, which is a counter of 1 under the hash of the permit. Settling takes the marker
 * out first, so of two nodes that get the same permit only one goes on, and a made-up permit finds nothing.
 */
public final class Permits {
    /** What became of a settlement. */
    public enum Settled {
        YES,
        /** The permit was used before, has expired, or was never issued. */
        NO,
        /** The store is away or has no room, so the caller should try again. */
        UNAVAILABLE
    }

    /** Markers last an hour, or a day for a slot with a longer timeout. */
    public static final List<CounterSpec> MARKERS = List.of(markers(Micros.HOUR), markers(Micros.DAY));

    private static final ThrottledLog LOG = new ThrottledLog(Permits.class);
    private static final int MAX_LOCAL_MARKERS = 10_000;
    private static final Pattern TEXT = Pattern.compile("([01])\\.(\\d{1,17})\\.([\\w-]+)");

    /** The markers that the store could not take. Their permits can be settled only on this node. */
    private final Set<CounterKey> localMarkers = new LinkedHashSet<>();

    private final SecureRandom random = new SecureRandom();
    private final Store store;
    private final Clock clock;
    private final Consumer<CounterId> onRoom;

    /** {@code onRoom} hears of each counter that may have more room than before. */
    public Permits(Store store, Clock clock, Consumer<CounterId> onRoom) {
        this.store = store;
        this.clock = clock;
        this.onRoom = onRoom;
    }

    private static CounterSpec markers(long lifeMicros) {
        return new CounterSpec(
                "\npermits\n" + Limit.windowName(lifeMicros),
                Algorithm.SLIDING_WINDOW,
                List.of(lifeMicros),
                Long.MAX_VALUE,
                false,
                new Sharing(Sharing.Sync.EXACT, 0, Sharing.OnFailure.DENY, false));
    }

    /** The open charges of an admitted request whose end this process will see. */
    public Admission hold(Decision decision) {
        return new Admission(decision.settlesLater() ? OpenCharge.of(decision) : List.of(), this, store, clock);
    }

    /** The permit for an admitted request, as text. Cancel the future if the caller hangs up, which frees its slots. */
    public CompletableFuture<String> issue(Decision decision) {
        List<OpenCharge> charges = OpenCharge.of(decision);
        boolean longLived = charges.stream()
                .anyMatch(open ->
                        open.rule().metering().inFlight() && open.rule().spec().retentionMicros() > Micros.HOUR);
        int life = longLived ? 1 : 0;
        String token =
                Base64.getUrlEncoder().withoutPadding().encodeToString(PermitToken.write(charges, random.nextLong()));
        Charge marker = marker(
                life,
                token,
                charges.isEmpty() ? 0 : charges.get(0).receipt().charge().origin());
        CompletableFuture<String> permit = store.decide(List.of(marker), Mode.FORCE)
                .thenApply(result -> {
                    if (result.failed()) {
                        keepLocally(marker.key());
                    }
                    long stamp = result.failed()
                            ? 0
                            : requireNonNull(result.receipts().get(0).stamp()).fromMicros();
                    return life + "." + stamp + "." + token;
                });
        LOG.watch(
                permit.thenApply(issued -> Settled.NO).exceptionallyCompose(failure -> settle(charges, null, null)),
                "A slot could not be released");
        return permit;
    }

    /** The limit is 2 so that reading a marker is never a refusal, which a node would cache. */
    private static Charge marker(int life, String token, long origin) {
        CounterSpec spec = MARKERS.get(life);
        return new Charge(spec, CounterKey.of(token), List.of(new Limit(2, spec.retentionMicros())), 1, 1, origin);
    }

    private synchronized void keepLocally(CounterKey marker) {
        if (localMarkers.add(marker) && localMarkers.size() > MAX_LOCAL_MARKERS) {
            localMarkers.remove(localMarkers.iterator().next());
        }
    }

    private synchronized boolean takeLocal(CounterKey marker) {
        return localMarkers.remove(marker);
    }

    /** Settles what {@link #issue} gave. Null stands for what the caller does not know. */
    public CompletableFuture<Settled> settle(
            String permit, @Nullable Long cost, @Nullable Integer status, RuleSet rules) {
        Matcher parts = TEXT.matcher(permit);
        if (!parts.matches()) {
            return completedFuture(Settled.NO);
        }
        String token = parts.group(3);
        return take(marker(Integer.parseInt(parts.group(1)), token, 0), Long.parseLong(parts.group(2)))
                .thenCompose(taken -> taken == Settled.YES
                        ? settle(PermitToken.read(Base64.getUrlDecoder().decode(token), rules), cost, status)
                        : completedFuture(taken));
    }

    private CompletableFuture<Settled> take(Charge marker, long stampMicros) {
        if (stampMicros == 0) {
            return completedFuture(takeLocal(marker.key()) ? Settled.YES : Settled.NO);
        }
        // A removal that meets an outage may still have run, and so have used the permit up. A read meets it
        // harmlessly.
        return store.decide(List.of(marker), Mode.PEEK).thenCompose(peek -> {
            if (peek.failed()) {
                return completedFuture(Settled.UNAVAILABLE);
            }
            return store.settleAtOnce(
                            new Receipt(marker, peek.receipts().get(0).readings(), Receipt.Stamp.at(stampMicros)), 0)
                    .thenApply(found -> found.isEmpty() ? Settled.UNAVAILABLE : found.get() ? Settled.YES : Settled.NO);
        });
    }

    /** Settles an admitted request that was decided in this process, and so needs no permit. Call it at most once. */
    public CompletableFuture<Settled> settle(Decision decision, @Nullable Long cost, @Nullable Integer status) {
        return settle(OpenCharge.of(decision), cost, status);
    }

    /** A permit counts as expired if all that it would change has already stopped counting. */
    private CompletableFuture<Settled> settle(List<OpenCharge> charges, @Nullable Long cost, @Nullable Integer status) {
        List<CompletableFuture<Boolean>> changes = charges.stream()
                .filter(open -> open.finalCost(cost, status) != open.cost())
                .map(open -> correct(open, open.finalCost(cost, status)))
                .toList();
        return Futures.all(changes.stream())
                .thenApply(done -> changes.isEmpty() || changes.stream().anyMatch(CompletableFuture::join)
                        ? Settled.YES
                        : Settled.NO);
    }

    CompletableFuture<Boolean> correct(OpenCharge open, long cost) {
        return store.settle(open.receipt(), cost)
                .whenComplete((changed, failure) ->
                        onRoom.accept(open.receipt().charge().counter()));
    }
}
