package dev.sluice.store.redis;

import dev.sluice.store.redis.client.Connection;
import dev.sluice.store.redis.client.Endpoint;
import dev.sluice.store.redis.client.RedisContext;
import dev.sluice.store.redis.client.RedisFaults;
import dev.sluice.store.redis.client.ServerMemory;
import dev.sluice.store.shared.StoreUnavailableException;
import dev.sluice.support.tasks.ThrottledLog;
import io.vertx.core.AsyncResult;
import io.vertx.core.Future;
import io.vertx.redis.client.Command;
import io.vertx.redis.client.Request;
import io.vertx.redis.client.Response;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * The connection to one primary. It gathers calls into batches, and is a circuit breaker.
 *
 * <p>An idle link sends at once. Calls that arrive while a batch is under way share the next batch, which leaves when
 * that one is answered, or after 2 ms if Redis is far away. A batch that fails may have run, so it is never sent again.
 * From then on calls fail at once, until a probe is answered in time. Everything but {@link #submit} runs on the loop.
 */
final class PrimaryLink {
    private static final ThrottledLog LOG = new ThrottledLog(PrimaryLink.class);
    private static final int MAX_BATCH = 256;
    private static final long GATHER_MILLIS = 2;
    private static final long PROBE_MILLIS = 250;

    /** What the calls of one batch have in common. */
    private record Group(int slot, boolean asking, String onlyKey) {}

    final Endpoint endpoint;
    final ServerMemory memory;

    private final ClusterRouter router;
    private final RedisContext context;
    private final Script script;
    private final Connection connection;
    private final Queue<Operation<?>> queue = new ConcurrentLinkedQueue<>();
    private final AtomicInteger pending = new AtomicInteger();
    private final AtomicBoolean woken = new AtomicBoolean();
    private volatile boolean down;
    private boolean retired;
    private boolean gathering;
    private int underWay;
    private int outages;
    private String probeKey;
    private boolean infoRefused;

    PrimaryLink(ClusterRouter router, Endpoint endpoint, String probeKey) {
        this.router = router;
        this.context = router.context;
        this.script = router.script;
        this.endpoint = endpoint;
        this.probeKey = probeKey;
        this.memory = new ServerMemory(() -> context.run(this::checkMemory));
        this.connection = new Connection(context, endpoint);
    }

    /** Any thread may call this. */
    void submit(Operation<?> call) {
        if (down || pending.get() >= Connection.MAX_PENDING) {
            call.fail(new StoreUnavailableException());
            return;
        }
        pending.incrementAndGet();
        queue.add(call);
        if (down && queue.remove(call)) {
            // The link may have been closed meanwhile, and then nothing would take the call from the queue.
            pending.decrementAndGet();
            call.fail(new StoreUnavailableException());
        } else if (!woken.getAndSet(true)) {
            context.run(this::wake);
        }
    }

    private void wake() {
        if (underWay == 0) {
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
        Map<Group, List<Operation<?>>> batches = new HashMap<>();
        int size = 0;
        for (Operation<?> call; (call = queue.poll()) != null; ) {
            Group group = new Group(call.slot, call.asking, call.alone ? call.keys.get(0) : "");
            batches.computeIfAbsent(group, absent -> new ArrayList<>()).add(call);
            if (++size % MAX_BATCH == 0) {
                batches.values().forEach(this::send);
                batches.clear();
            }
        }
        batches.values().forEach(this::send);
    }

    private void send(List<Operation<?>> batched) {
        long sent = System.nanoTime();
        int outage = outages;
        Batch batch;
        Future<Response> answer;
        try {
            batch = new Batch(batched, script);
            boolean asking = batched.get(0).asking;
            answer = down
                    ? Future.failedFuture(new StoreUnavailableException())
                    : run(batch.request(script.byHash()), asking)
                            .recover(failure -> RedisFaults.says(failure, "NOSCRIPT") && outage == outages
                                    ? run(batch.request(script.bySource()), asking)
                                    : Future.failedFuture(failure));
        } catch (RuntimeException | Error e) {
            pending.addAndGet(-batched.size());
            abandon(batched, e);
            return;
        }
        underWay++;
        answer.onComplete(outcome -> {
            pending.addAndGet(-batched.size());
            if (--underWay == 0 && !down && outcome.succeeded()) {
                flush();
            }
            // Vert.x sends the next batch only after this task ends. Defer handing out these answers, so that Redis can
            // work on that batch meanwhile.
            Runnable handOut = () -> handOut(batch, batched, outcome, sent, outage);
            if (underWay > 0 && outcome.succeeded()) {
                context.run(handOut);
            } else {
                handOut.run();
            }
        });
    }

    private void handOut(
            Batch batch, List<Operation<?>> batched, AsyncResult<Response> outcome, long sentNanos, int outage) {
        try {
            if (outcome.succeeded()) {
                context.health().answered(System.nanoTime() - sentNanos);
                if (!batch.complete(outcome.result())) {
                    batched.forEach(router::route);
                }
            } else {
                fail(batched, outcome.cause(), outage);
            }
        } catch (RuntimeException | Error e) {
            abandon(batched, e);
        }
    }

    /** Fails a batch after a fault in Sluice itself. That is not an outage, but no call may be left hanging. */
    private void abandon(List<Operation<?>> batched, Throwable failure) {
        LOG.error("A call to Redis could not be handled", failure);
        batched.forEach(call -> call.fail(failure));
    }

    private Future<Response> run(Request request, boolean asking) {
        long millis = context.timeoutMillis();
        if (asking) {
            // The result can be ignored, because if ASKING fails, so does the next request on the same connection.
            connection.send(Request.cmd(Command.ASKING), millis);
        }
        return connection.send(request, millis);
    }

    private void fail(List<Operation<?>> batched, Throwable failure, int outage) {
        if (RedisFaults.isRedirect(failure)) {
            batched.forEach(call -> router.redirect(call, String.valueOf(failure.getMessage())));
            return;
        }
        if (outage == outages && !down) {
            probeKey = batched.get(0).keys.get(0);
            trip(failure, 1);
        }
        Throwable unavailable = failure instanceof StoreUnavailableException
                ? failure
                : new StoreUnavailableException(RedisFaults.describe(failure), true);
        batched.forEach(call -> call.fail(unavailable));
    }

    private void trip(Throwable failure, long probeMillis) {
        down = true;
        outages++;
        connection.close();
        if (!retired) {
            RedisFaults.report(context.health(), endpoint.toString(), failure);
            context.after(probeMillis, this::probe);
        }
    }

    /** Connects and loads the script under a long timeout, then checks that a call succeeds within the normal one. */
    Future<?> probe() {
        if (retired) {
            return Future.succeededFuture();
        }
        int outage = outages;
        return emptyCall(script.bySource(), context.patienceMillis())
                .compose(loaded -> emptyCall(script.byHash(), context.timeoutMillis()))
                .andThen(outcome -> {
                    if (outage != outages || retired) {
                        return;
                    }
                    if (outcome.failed()) {
                        trip(outcome.cause(), PROBE_MILLIS);
                    } else {
                        down = false;
                        context.health().up(endpoint.toString());
                        checkMemory();
                    }
                });
    }

    /**
     * Runs the script with no operations. The call still names a key and makes the script check its permissions, so it
     * fails wherever a real call would.
     */
    private Future<Response> emptyCall(Request call, long millis) {
        return connection
                .send(call.arg(1).arg(probeKey).arg(""), millis)
                .recover(failure ->
                        RedisFaults.isRedirect(failure) ? Future.succeededFuture() : Future.failedFuture(failure));
    }

    /**
     * Reads the memory use with INFO, which works on hosted services that disable CONFIG. Only a permission error is
     * logged, because any other failure shows in the next real call.
     */
    void checkMemory() {
        command(Request.cmd(Command.INFO).arg("memory"), false)
                .onSuccess(info -> {
                    if (!retired) {
                        memory.report(info.toString(), context.health(), endpoint.toString());
                    }
                })
                .onFailure(failure -> {
                    if (!infoRefused && RedisFaults.says(failure, "NOPERM")) {
                        infoRefused = true;
                        LOG.warn(() -> "Redis at " + endpoint
                                + " refuses INFO, so Sluice cannot keep a flood from filling it: "
                                + RedisFaults.describe(failure));
                    }
                });
    }

    /** A single command. If it is {@code vital}, a failure opens the breaker, so an idle node notices an outage too. */
    Future<Response> command(Request request, boolean vital) {
        if (down) {
            return Future.failedFuture(new StoreUnavailableException());
        }
        int outage = outages;
        return connection.send(request, context.patienceMillis()).onFailure(failure -> {
            if (vital && outage == outages && !RedisFaults.isRedirect(failure)) {
                trip(failure, 1);
            }
        });
    }

    /** Retires the link to a server that is no longer a primary. Calls in flight still get their full timeout. */
    void retire() {
        retired = true;
        context.health().forget(endpoint.toString());
        context.after(context.timeoutMillis() + GATHER_MILLIS, () -> trip(new StoreUnavailableException(), 0));
    }

    /** Fails every call at once, including later ones, because the event loop may be about to end. */
    void close() {
        retired = true;
        trip(new StoreUnavailableException(), 0);
        flush();
    }
}
