package dev.sluice.api;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.engine.Asking;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Reading;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.engine.hold.Hold;
import dev.sluice.http.LimitHeaders;
import dev.sluice.http.Problem;
import dev.sluice.node.Engine;
import dev.sluice.rules.request.Request;
import dev.sluice.support.tasks.Threads;
import dev.sluice.support.time.Micros;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** Decides in this process, with the same engine as the service. */
final class EmbeddedLimiter extends AsyncLimiter<Decision> {
    final Engine engine;
    final LimitHeaders headers;
    private final Runnable afterEngine;

    /** {@code afterEngine} stops what the engine was given: its threads, and its connection to Redis. */
    EmbeddedLimiter(Engine engine, LimitHeaders headers, Threads callbacks, Runnable afterEngine) {
        super(callbacks);
        this.headers = headers;
        this.engine = engine;
        this.afterEngine = afterEngine;
    }

    @Override
    public Permit tryAcquire(String client) {
        Permit now = decideNow(new Request().set(Request.CLIENT, requireNonNull(client, "client")));
        return now == null ? super.tryAcquire(Call.by(client)) : now;
    }

    @Override
    public Permit tryAcquire(Call call) {
        Permit now = decideNow(request(call));
        return now == null ? super.tryAcquire(call) : now;
    }

    private @Nullable Permit decideNow(Request request) {
        Decision decision = isClosed() ? null : engine.limiter().decideNow(request);
        return decision == null ? null : permit(decision);
    }

    @Override
    CompletableFuture<Decision> decide(Call call, long waitMicros) {
        return engine.limiter().decide(request(call), Asking.waiting(waitMicros));
    }

    private static Request request(Call call) {
        Request request = new Request().set(Request.CLIENT, call.client).set(Request.IP, call.ip);
        if (!call.attributes.isEmpty()) {
            call.attributes.forEach(request::set);
        }
        return call.cost == null ? request : request.costing(call.cost);
    }

    @Override
    Permit permit(Decision decision) {
        Hold hold = decision.settlesLater() ? engine.limiter().holds().open(decision) : null;
        return new Permit(new Decided(this, decision, hold));
    }

    private record Decided(
            EmbeddedLimiter source,
            Decision decision,
            @Nullable Hold hold) implements Answer {

        @Override
        public boolean granted() {
            return decision.allowed();
        }

        @Override
        public boolean decided() {
            return !decision.failed();
        }

        @Override
        public @Nullable String refusedBy() {
            return decision.verdict() == Verdict.REFUSED
                    ? decision.refusing().rule().name()
                    : null;
        }

        @Override
        public long retryMillis() {
            long wait = decision.waitMicros();
            return wait == Micros.NEVER ? UNKNOWN : Micros.ceilMillis(wait);
        }

        @Override
        public long remaining() {
            return decision.readings().stream()
                    .mapToLong(Reading::remaining)
                    .min()
                    .orElse(UNKNOWN);
        }

        @Override
        public Problem problem() {
            return Problem.of(decision);
        }

        @Override
        public void writeHeaders(BiConsumer<CharSequence, CharSequence> header) {
            source.headers.write(decision, header);
        }

        /** Most calls report no cost, and they need no hold. */
        @Override
        public CompletableFuture<?> settle(@Nullable Long cost, @Nullable Integer status) {
            Hold open = hold == null && cost != null
                    ? source.engine.limiter().holds().open(decision)
                    : hold;
            return open == null ? completedFuture(null) : open.settle(cost, status);
        }
    }

    @Override
    void shutDown() {
        try {
            engine.close();
        } finally {
            afterEngine.run();
        }
    }
}
