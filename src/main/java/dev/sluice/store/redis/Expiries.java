package dev.sluice.store.redis;

import dev.sluice.core.Algorithm;
import dev.sluice.core.Charge;
import dev.sluice.core.Family;
import dev.sluice.core.Mode;
import dev.sluice.core.Verdict;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.redis.client.Command;
import io.vertx.redis.client.Request;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;

/** When an edit lengthens a rule's window, extends the expiry of its keys, even of those that no request touches. */
final class Expiries {
    private static final long RETRY_MILLIS = 1_000;

    private final Site site;
    private final Servers servers;
    private final Keys keys;
    private Map<String, Family> inForce = Map.of();

    Expiries(Site site, Servers servers, Keys keys) {
        this.site = site;
        this.servers = servers;
        this.keys = keys;
    }

    void follow(List<Family> families) {
        site.run(() -> {
            Map<String, Family> before = inForce;
            inForce = families.stream().collect(Collectors.toMap(Family::id, family -> family));
            for (Family family : families) {
                if (lengthens(before.getOrDefault(family.id(), family), family)) {
                    extend(family.id());
                }
            }
        });
    }

    /** Any new fixed window may end later than the old ones. */
    private static boolean lengthens(Family before, Family after) {
        return after.algorithm() == Algorithm.FIXED_WINDOW
                ? !before.windows().containsAll(after.windows())
                : after.retentionMicros() > before.retentionMicros();
    }

    private void extend(String id) {
        Family family = inForce.get(id);
        if (family != null && !family.windows().isEmpty()) {
            Future.join(servers.primaries().stream()
                            .map(link -> scan(link, family))
                            .toList())
                    .onFailure(away -> site.after(RETRY_MILLIS, () -> extend(id)));
        }
    }

    private Future<Void> scan(Link link, Family family) {
        return Future.future(done -> scan(link, family, "0", done));
    }

    /** Peeks at one page of keys at a time: the script extends whatever it sees that needs it. */
    private void scan(Link link, Family family, String cursor, Promise<Void> done) {
        Request page = Request.cmd(Command.SCAN)
                .arg(cursor)
                .arg("MATCH")
                .arg(keys.allOf(family))
                .arg("COUNT")
                .arg(500);
        link.command(page, false)
                .compose(found -> Future.fromCompletionStage(
                                CompletableFuture.allOf(found.get(1).stream()
                                        .map(key -> peek(family, key.toString()))
                                        .toArray(CompletableFuture<?>[]::new)),
                                site.loop())
                        .map(found.get(0).toString()))
                .onFailure(done::fail)
                .onSuccess(next -> {
                    if (next.equals("0")) {
                        done.complete();
                    } else {
                        scan(link, family, next, done);
                    }
                });
    }

    private CompletableFuture<Verdict> peek(Family family, String key) {
        return servers.submit(new Decide(List.of(new Charge(family, "", List.of(), 0)), List.of(key), Mode.PEEK));
    }
}
