package dev.sluice.store.redis;

import dev.sluice.core.Algorithm;
import dev.sluice.core.Charge;
import dev.sluice.core.CounterKey;
import dev.sluice.core.CounterSpec;
import dev.sluice.core.Mode;
import dev.sluice.core.Result;
import dev.sluice.store.redis.client.PrimaryLink;
import dev.sluice.store.redis.client.RedisContext;
import dev.sluice.store.redis.client.SlotRouter;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.redis.client.Command;
import io.vertx.redis.client.Request;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;

/** When an edit lengthens a rule's window, extends the expiry of its keys, even of those that no request touches. */
final class ExpiryExtender {
    private static final long RETRY_MILLIS = 1_000;

    private final RedisContext context;
    private final SlotRouter<Operation<?>> router;
    private final Keys keys;
    private Map<String, CounterSpec> inForce = Map.of();

    ExpiryExtender(RedisContext context, SlotRouter<Operation<?>> router, Keys keys) {
        this.context = context;
        this.router = router;
        this.keys = keys;
    }

    void follow(List<CounterSpec> specs) {
        context.run(() -> {
            Map<String, CounterSpec> before = inForce;
            inForce = specs.stream().collect(Collectors.toMap(CounterSpec::id, spec -> spec));
            for (CounterSpec spec : specs) {
                if (lengthens(before.getOrDefault(spec.id(), spec), spec)) {
                    extend(spec.id());
                }
            }
        });
    }

    /** Any new fixed window may end later than the old ones. */
    private static boolean lengthens(CounterSpec before, CounterSpec after) {
        return after.algorithm() == Algorithm.FIXED_WINDOW
                ? !before.windows().containsAll(after.windows())
                : after.retentionMicros() > before.retentionMicros();
    }

    private void extend(String id) {
        CounterSpec spec = inForce.get(id);
        if (spec != null && !spec.windows().isEmpty()) {
            Future.join(router.primaries().stream()
                            .map(link -> scan(link, spec))
                            .toList())
                    .onFailure(away -> context.after(RETRY_MILLIS, () -> extend(id)));
        }
    }

    private Future<Void> scan(PrimaryLink<?> link, CounterSpec spec) {
        return Future.future(done -> scan(link, spec, "0", done));
    }

    /** Peeks at one page of keys at a time: the script extends whatever it sees that needs it. */
    private void scan(PrimaryLink<?> link, CounterSpec spec, String cursor, Promise<Void> done) {
        Request page = Request.cmd(Command.SCAN)
                .arg(cursor)
                .arg("MATCH")
                .arg(keys.allOf(spec))
                .arg("COUNT")
                .arg(500);
        link.command(page, false)
                .compose(found -> Future.fromCompletionStage(
                                CompletableFuture.allOf(found.get(1).stream()
                                        .map(key -> peek(spec, key.toString()))
                                        .toArray(CompletableFuture<?>[]::new)),
                                context.loop())
                        .map(found.get(0).toString()))
                .onFailure(done::fail)
                .onSuccess(next -> {
                    if (next.equals("0")) {
                        done.complete();
                    } else {
                        scan(link, spec, next, done);
                    }
                });
    }

    private CompletableFuture<Result> peek(CounterSpec spec, String key) {
        Charge nothing = new Charge(spec, CounterKey.GLOBAL, List.of(), 0);
        return new DecideOperation(List.of(nothing), List.of(key), Mode.PEEK).sendTo(router);
    }
}
