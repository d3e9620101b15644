package dev.sluice.store.redis;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.engine.decision.Charge;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Mode;
import dev.sluice.rules.limit.QuotaCalendar;
import dev.sluice.store.flood.FloodControl;
import dev.sluice.store.redis.client.ClusterRouter;
import dev.sluice.store.redis.client.PrimaryLink;
import dev.sluice.store.redis.client.RedisContext;
import dev.sluice.store.shared.Damage;
import dev.sluice.support.tasks.Futures;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.text.Words;
import dev.sluice.support.time.Micros;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.redis.client.Command;
import io.vertx.redis.client.Request;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * Applies an edit of the rules to the keys that no request touches. A longer window or hold extends their expiry, and
 * the keys of a removed rule are deleted if Redis runs short of memory. Everything here runs on the event loop.
 */
final class RuleChanges {
    private static final ThrottledLog LOG = new ThrottledLog(RuleChanges.class);
    private static final long RETRY_MILLIS = 1_000;
    private static final int MAX_REMOVED = 1_000;

    private final RedisContext context;
    private final Keys keys;
    private final ClusterRouter<Operation<?>> router;

    private final Map<String, CounterSpec> removed = new LinkedHashMap<>();
    private Map<String, CounterSpec> inForce = Map.of();
    private boolean watching;

    RuleChanges(RedisContext context, ClusterRouter<Operation<?>> router, Keys keys) {
        this.keys = keys;
        this.context = context;
        this.router = router;
    }

    void follow(List<CounterSpec> specs) {
        context.run(() -> {
            Map<String, CounterSpec> before = inForce;
            inForce = specs.stream().collect(Collectors.toMap(CounterSpec::id, spec -> spec));
            for (CounterSpec spec : specs) {
                CounterSpec old = before.getOrDefault(spec.id(), spec);
                if (spec.outlasts(old) || spec.holdMicros() > old.holdMicros()) {
                    extend(spec.id());
                }
            }
            removed.putAll(before);
            removed.keySet().removeAll(inForce.keySet());
            removed.keySet().stream()
                    .limit(Math.max(0, removed.size() - MAX_REMOVED))
                    .toList()
                    .forEach(removed::remove);
            if (!watching) {
                deleteRemovedIfShort();
            }
        });
    }

    /**
     * Extends the expiry of a rule's counters and hold markers. A peek is enough for a counter, because the script
     * extends any key that needs it.
     */
    private void extend(String id) {
        CounterSpec spec = inForce.get(id);
        if (spec != null && !spec.windows().isEmpty()) {
            List<Charge> nothing = List.of(new Charge(spec, CounterKey.GLOBAL, List.of(), 0)
                    .withCalendar(spec.movable() ? QuotaCalendar.UTC : QuotaCalendar.DEFAULT));
            forEachKey(
                            keys.allOf(spec) + ":*",
                            marker -> router.command(
                                    marker,
                                    Request.cmd(Command.PEXPIRE).arg(marker).arg(Micros.ceilMillis(spec.holdMicros()))))
                    .compose(extended -> forEachKey(
                            keys.allOf(spec),
                            key -> Damage.tolerate(
                                    new DecideOperation(nothing, List.of(key), Mode.PEEK, DecideOperation.Room.ANYTHING)
                                            .sendTo(router))))
                    .onFailure(failure -> context.after(RETRY_MILLIS, () -> extend(id)));
        }
    }

    private void deleteRemovedIfShort() {
        watching = !removed.isEmpty();
        if (!watching) {
            return;
        }
        CounterSpec oldest = removed.values().iterator().next();
        boolean isShort = router.primaries().stream()
                .anyMatch(link -> FloodControl.isShort(
                        link.memory().usedBytes(), link.memory().maxBytes()));
        Future<?> deleted = isShort
                ? forEachKey(
                                keys.allOf(oldest),
                                key -> removed.containsKey(oldest.id())
                                        ? router.command(
                                                key, Request.cmd(Command.DEL).arg(key))
                                        : completedFuture(null))
                        .onSuccess(done -> removed.remove(oldest.id()))
                : Future.succeededFuture();
        deleted.onComplete(outcome -> context.after(RETRY_MILLIS, this::deleteRemovedIfShort));
    }

    private Future<?> forEachKey(String pattern, Function<String, CompletableFuture<?>> action) {
        return Future.join(router.primaries().stream()
                        .map(link -> Future.<Void>future(done -> scan(link, pattern, "0", action, done)))
                        .toList())
                .onFailure(failure -> LOG.warn(() -> "An edit of the rules has not yet reached every key in Redis: "
                        + Words.printable(String.valueOf(failure.getMessage()))));
    }

    private void scan(
            PrimaryLink<?> link,
            String pattern,
            String cursor,
            Function<String, CompletableFuture<?>> action,
            Promise<Void> done) {
        link.command(
                        Request.cmd(Command.SCAN)
                                .arg(cursor)
                                .arg("MATCH")
                                .arg(pattern)
                                .arg("COUNT")
                                .arg(500),
                        false)
                .compose(found -> Future.fromCompletionStage(
                                Futures.all(found.get(1).stream().map(key -> action.apply(key.toString()))),
                                context.loop())
                        .map(found.get(0).toString()))
                .onFailure(done::fail)
                .onSuccess(next -> {
                    if (next.equals("0")) {
                        done.complete();
                    } else {
                        scan(link, pattern, next, action, done);
                    }
                });
    }
}
