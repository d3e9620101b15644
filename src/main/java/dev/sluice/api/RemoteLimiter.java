package dev.sluice.api;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.sluice.api.ServerCalls.Reply;
import dev.sluice.http.LimitHeaders;
import dev.sluice.http.Problem;
import dev.sluice.support.tasks.Threads;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.time.Micros;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** Asks a Sluice server, through {@code /v1/check} and {@code /v1/settle}. */
final class RemoteLimiter extends AsyncLimiter<Reply> {
    private final ThrottledLog log = new ThrottledLog(RateLimiter.class);
    private final String base;
    private final WhenUnreachable whenUnreachable;
    private final ServerCalls calls;

    RemoteLimiter(URI server, Duration timeout, WhenUnreachable whenUnreachable) {
        super(new Threads());
        this.base = server.toString().replaceFirst("/*$", "");
        this.whenUnreachable = whenUnreachable;
        this.calls = new ServerCalls(timeout, threads);
    }

    /** A permit takes memory at the server, so one is asked for only if the caller has said that it will settle. */
    @Override
    CompletableFuture<Reply> decide(Call call, long waitMicros) {
        ObjectNode body = JsonNodeFactory.instance
                .objectNode()
                .put("client", call.client)
                .put("ip", call.ip)
                .put("cost", call.cost)
                .put("settle", call.estimated)
                .put("waitMs", Micros.ceilMillis(waitMicros));
        call.attributes.forEach(body.putObject("attributes")::put);
        return calls.post(base + "/v1/check", body, waitMicros);
    }

    @Override
    Permit permit(Reply reply) {
        JsonNode json = reply.json();
        String error = json.path("error").textValue();
        if (reply.status() == 200 && json.has("allowed")) {
            Problem refusal = new Problem(
                    json.path("status").asInt(), json.path("message").asText());
            return new Permit(new Replied(this, reply, json.get("allowed").asBoolean(), refusal));
        } else if (reply.status() == 503 && error != null) {
            return new Permit(new Replied(this, reply, false, new Problem(503, error)));
        } else if (reply.status() == 400 || reply.status() == 413) {
            throw new IllegalArgumentException(error);
        } else if (reply.status() > 0 && reply.status() < 500) {
            // This is a mistake in the set-up, which must not pass for an outage and so turn the limits off.
            throw new IllegalStateException(
                    base + " answered " + reply.status() + (error == null ? ", and may not be Sluice" : ": " + error));
        }
        String cause = "Sluice at " + base + " cannot be reached: " + reply.describe();
        if (whenUnreachable == WhenUnreachable.THROW) {
            throw new UncheckedIOException(cause, new IOException(reply.failure()));
        }
        log.warn(() -> cause);
        return new Permit(new Replied(
                this,
                reply,
                whenUnreachable == WhenUnreachable.ALLOW,
                new Problem(503, "The rate limiter cannot be reached")));
    }

    /** The work has been done by now, so a failure is only logged. A slot then frees itself after its timeout. */
    private CompletableFuture<?> settle(JsonNode json, @Nullable Long cost, @Nullable Integer status) {
        String permit = json.path("permit").textValue();
        if (permit == null) {
            if (cost != null && !json.path("limits").isEmpty()) {
                log.warn(
                        () ->
                                "A reported cost was not charged. Give the call its cost with estimating, or give its rule cost: reported");
            }
            return CompletableFuture.completedFuture(null);
        }
        ObjectNode body = JsonNodeFactory.instance
                .objectNode()
                .put("permit", permit)
                .put("cost", cost)
                .put("status", status);
        return calls.post(base + "/v1/settle", body, 0).thenAccept(settled -> {
            if (settled.status() != 200) {
                log.warn(() -> "A permit could not be settled at " + base + ": " + settled.describe());
            }
        });
    }

    private record Replied(RemoteLimiter source, Reply reply, boolean granted, Problem problem) implements Answer {
        @Override
        public boolean decided() {
            return reply.status() == 200;
        }

        @Override
        public @Nullable String refusedBy() {
            return reply.json().path("refusedBy").textValue();
        }

        @Override
        public long retryMillis() {
            return reply.json().path("retryAfterMs").asLong(UNKNOWN);
        }

        @Override
        public long remaining() {
            long least = UNKNOWN;
            for (JsonNode limit : reply.json().path("limits")) {
                long left = limit.path("remaining").asLong();
                least = least == UNKNOWN ? left : Math.min(least, left);
            }
            return least;
        }

        @Override
        public void writeHeaders(BiConsumer<CharSequence, CharSequence> header) {
            if (!granted && !decided()) {
                header.accept("Cache-Control", "no-store");
                header.accept("Retry-After", "1");
            }
            LimitHeaders.NAMES.forEach(
                    name -> reply.headers().firstValue(name).ifPresent(value -> header.accept(name, value)));
        }

        @Override
        public CompletableFuture<?> settle(@Nullable Long cost, @Nullable Integer status) {
            return source.settle(reply.json(), cost, status);
        }
    }

    @Override
    void shutDown() {
        calls.close();
        threads.close();
    }
}
