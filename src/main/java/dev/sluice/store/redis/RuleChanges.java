package dev.sluice.store.redis;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.engine.decision.Charge;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Mode;
import dev.sluice.rules.limit.QuotaCalendar;
import dev.sluice.store.flood.FloodControl;
import dev.sluice.store.redis.client.RedisContext;
import dev.sluice.store.redis.client.ServerMemory;
import dev.sluice.store.shared.DamagedCounterException;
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
    private final ClusterRouter router;
    private final FloodControl floods;

    private final Map<String, CounterSpec> removed = new LinkedHashMap<>();
    private Map<String, CounterSpec> inForce = Map.of();
    private boolean watching;

    RuleChanges(ClusterRouter router, Keys keys, FloodControl floods) {
        this.context = router.context;
        this.router = router;
        this.keys = keys;
        this.floods = floods;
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

    /** Extends the expiry of a rule's counters and hold markers. */
    private void extend(String id) {
        CounterSpec spec = inForce.get(id);
        if (spec != null && !spec.windows().isEmpty()) {
            long holdMillis = Micros.ceilMillis(spec.holdMicros());
            forEachKey(
                            keys.allOf(spec) + ":*",
                            key -> router.command(key, Request.cmd(Command.PEXPIRE, key, holdMillis)))
                    .compose(extended -> forEachKey(keys.allOf(spec), key -> extendCounter(spec, key)))
                    .onFailure(failure -> context.after(RETRY_MILLIS, () -> extend(id)));
        }
    }

    /** A peek is enough, because the script extends any key that needs it. */
    private CompletableFuture<?> extendCounter(CounterSpec spec, String key) {
        Charge nothing = new Charge(spec, CounterKey.GLOBAL, List.of(), 0)
                .withCalendar(spec.movable() ? QuotaCalendar.UTC : QuotaCalendar.DEFAULT);
        return DamagedCounterException.skip(router.submit(
                new DecideOperation(List.of(nothing), List.of(key), Mode.PEEK, ServerMemory.UNKNOWN, floods)));
    }

    private void deleteRemovedIfShort() {
        watching = !removed.isEmpty();
        if (!watching) {
            return;
        }
        CounterSpec oldest = removed.values().iterator().next();
        Future<?> deleted = router.primaries().stream().anyMatch(link -> link.memory.isShort())
                ? forEachKey(keys.allOf(oldest), key -> deleteIfStillRemoved(oldest, key))
                        .onSuccess(done -> removed.remove(oldest.id()))
                : Future.succeededFuture();
        deleted.onComplete(outcome -> context.after(RETRY_MILLIS, this::deleteRemovedIfShort));
    }

    private CompletableFuture<?> deleteIfStillRemoved(CounterSpec spec, String key) {
        return removed.containsKey(spec.id())
                ? router.command(key, Request.cmd(Command.DEL, key))
                : completedFuture(null);
    }

    private Future<?> forEachKey(String pattern, Function<String, CompletableFuture<?>> action) {
        return Future.join(router.primaries().stream()
                        .map(link -> Future.<Void>future(done -> scan(link, pattern, "0", action, done)))
                        .toList())
                .onFailure(failure -> LOG.warn(() -> "An edit of the rules has not yet reached every key in Redis: "
                        + Words.printable(String.valueOf(failure.getMessage()))));
    }

    private void scan(
            PrimaryLink link,
            String pattern,
            String cursor,
            Function<String, CompletableFuture<?>> action,
            Promise<Void> done) {
        link.command(Request.cmd(Command.SCAN, cursor, "MATCH", pattern, "COUNT", 500), false)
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
