package dev.sluice.store.redis.client;

import dev.sluice.store.redis.Batch;
import dev.sluice.store.redis.Keys;
import dev.sluice.store.redis.Operation;
import dev.sluice.store.shared.StoreUnavailableException;
import io.vertx.core.Future;
import io.vertx.redis.client.Command;
import io.vertx.redis.client.Request;
import io.vertx.redis.client.Response;
import java.util.HashMap;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiConsumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The way to one primary: it gathers operations into batches, and is a circuit breaker.
 *
 * <p>An idle link sends at once. Operations that arrive while a call is under way share the next call, which leaves
 * when that one is answered, or after 2 ms if Redis is far away. A call that fails may have run, so it is never sent
 * again. From then on operations fail at once, until a probe is answered in time. All but {@link #submit} runs on the
 * loop.
 */
public final class PrimaryLink {
    private static final int MAX_BATCH = 256;
    private static final long GATHER_MILLIS = 2;
    private static final long PROBE_MILLIS = 250;
    private static final Pattern POLICY = Pattern.compile("maxmemory_policy:([a-z-]+)");

    private final RedisContext context;
    private final Endpoint endpoint;
    private final Connection connection;
    private final BiConsumer<Operation<?>, String> redirect;
    private final Queue<Operation<?>> queue = new ConcurrentLinkedQueue<>();
    private final AtomicInteger pending = new AtomicInteger();
    private final AtomicBoolean woken = new AtomicBoolean();
    private volatile boolean down;
    private boolean retired;
    private boolean gathering;
    private int calls;
    private int outages;
    private String probeKey = Keys.NODES;

    /**
     * {@code redirect} gets each operation that a Cluster sent elsewhere without running it, and the server's words.
     */
    PrimaryLink(RedisContext context, Endpoint endpoint, BiConsumer<Operation<?>, String> redirect) {
        this.context = context;
        this.endpoint = endpoint;
        this.connection = context.connect(endpoint);
        this.redirect = redirect;
    }

    /** From any thread. */
    void submit(Operation<?> operation) {
        if (down || pending.get() >= Connection.MAX_PENDING) {
            operation.result.completeExceptionally(new StoreUnavailableException());
            return;
        }
        pending.incrementAndGet();
        queue.add(operation);
        if (!woken.getAndSet(true)) {
            context.run(this::wake);
        }
    }

    private void wake() {
        if (calls == 0) {
            flush();
        } else if (!gathering) {
            gathering = true;
            context.after(GATHER_MILLIS, () -> {
                gathering = false;
                flush();
            });
        }
    }

    private void flush() {
        woken.set(false);
        // A Cluster runs a script on one slot only.
        Map<Integer, Batch> batches = new HashMap<>();
        int size = 0;
        for (Operation<?> operation; (operation = queue.poll()) != null; ) {
            batches.computeIfAbsent(operation.asking ? ~operation.slot : operation.slot, slot -> new Batch())
                    .add(operation);
            if (++size % MAX_BATCH == 0) {
                batches.values().forEach(this::send);
                batches.clear();
            }
        }
        batches.values().forEach(this::send);
    }

    private void send(Batch batch) {
        long sent = System.nanoTime();
        int outage = outages;
        calls++;
        Future<Response> answer = down
                ? Future.failedFuture(new StoreUnavailableException())
                : run(batch, Command.EVALSHA, context.script().sha1(), sent)
                        .recover(failure -> says(failure, "NOSCRIPT") && outage == outages
                                ? run(batch, Command.EVAL, context.script().source(), sent)
                                : Future.failedFuture(failure));
        answer.onComplete(outcome -> {
            pending.addAndGet(-batch.size());
            // The next call leaves before this one's answers are handed out, so that Redis works meanwhile.
            if (--calls == 0 && !down && outcome.succeeded()) {
                flush();
            }
            if (outcome.succeeded()) {
                context.health().answered(System.nanoTime() - sent);
                batch.complete(outcome.result());
            } else {
                fail(batch, outcome.cause(), outage);
            }
        });
    }

    private Future<Response> run(Batch batch, Command command, String script, long sentNanos) {
        long millis = Math.max(1, context.timeoutMillis() - (System.nanoTime() - sentNanos) / 1_000_000);
        if (batch.first().asking) {
            connection.send(Request.cmd(Command.ASKING), millis);
        }
        return connection.send(batch.request(command, script), millis);
    }

    private void fail(Batch batch, Throwable failure, int outage) {
        if (isRedirect(failure)) {
            batch.operations().forEach(operation -> redirect.accept(operation, String.valueOf(failure.getMessage())));
            return;
        }
        if (outage == outages && !down) {
            probeKey = batch.first().keys.get(0);
            trip(failure, 1);
        }
        batch.operations()
                .forEach(operation -> operation.result.completeExceptionally(new StoreUnavailableException()));
    }

    private void trip(Throwable failure, long probeMillis) {
        down = true;
        outages++;
        connection.close();
        if (!retired) {
            context.health().down(endpoint.toString(), failure);
            context.after(probeMillis, this::probe);
        }
    }

    /** Opens the connection and loads the script at leisure, then sees whether a call is answered in time. */
    Future<?> probe() {
        if (retired) {
            return Future.succeededFuture();
        }
        int outage = outages;
        return emptyCall(Command.EVAL, context.script().source(), context.patienceMillis())
                .compose(loaded -> emptyCall(Command.EVALSHA, context.script().sha1(), context.timeoutMillis()))
                .andThen(outcome -> {
                    if (outage != outages || retired) {
                        return;
                    }
                    if (outcome.failed()) {
                        trip(outcome.cause(), PROBE_MILLIS);
                    } else {
                        down = false;
                        context.health().up(endpoint.toString());
                        checkEvictionPolicy();
                    }
                });
    }

    /** It names a key, so that Redis refuses it for every reason that it would refuse a real call. */
    private Future<Response> emptyCall(Command command, String script, long millis) {
        return connection
                .send(Request.cmd(command).arg(script).arg(1).arg(probeKey).arg(""), millis)
                .recover(failure -> isRedirect(failure) ? Future.succeededFuture() : Future.failedFuture(failure));
    }

    /** INFO works on hosted services that hide CONFIG. */
    void checkEvictionPolicy() {
        command(Request.cmd(Command.INFO).arg("memory"), false).onSuccess(info -> {
            Matcher policy = POLICY.matcher(info.toString());
            if (policy.find() && !retired) {
                context.health().evictionPolicy(endpoint.toString(), policy.group(1));
            }
        });
    }

    /** A single command. If it is {@code vital}, a failure opens the breaker, so an idle node notices an outage too. */
    public Future<Response> command(Request request, boolean vital) {
        if (down) {
            return Future.failedFuture(new StoreUnavailableException());
        }
        int outage = outages;
        return connection.send(request, context.patienceMillis()).onFailure(failure -> {
            if (vital && outage == outages && !isRedirect(failure)) {
                trip(failure, 1);
            }
        });
    }

    /** The server is no longer a primary. Calls under way get their time. */
    void retire() {
        retired = true;
        context.health().forget(endpoint.toString());
        context.after(context.timeoutMillis() + GATHER_MILLIS, () -> trip(new StoreUnavailableException(), 0));
    }

    Endpoint endpoint() {
        return endpoint;
    }

    private static boolean isRedirect(Throwable failure) {
        return says(failure, "MOVED ") || says(failure, "ASK ") || says(failure, "TRYAGAIN");
    }

    private static boolean says(Throwable failure, String code) {
        return String.valueOf(failure.getMessage()).startsWith(code);
    }
}
