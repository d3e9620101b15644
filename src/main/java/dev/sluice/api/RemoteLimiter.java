package dev.sluice.api;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.sluice.support.tasks.Futures;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.tasks.Worker;
import dev.sluice.support.time.Micros;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodySubscribers;
import java.net.http.HttpTimeoutException;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** Asks a Sluice server, through {@code /v1/check} and {@code /v1/settle}. */
final class RemoteLimiter extends AsyncLimiter {
    /** What came back. If nothing did, the status is 0 and there is a failure. */
    private record Reply(
            int status, JsonNode json, @Nullable Throwable failure) {}

    private final ThrottledLog log = new ThrottledLog(RateLimiter.class);
    private final ObjectMapper json = new ObjectMapper();
    private final Worker deadlines = new Worker("sluice-deadlines");
    private final Set<CompletableFuture<Reply>> underWay = ConcurrentHashMap.newKeySet();
    private final String base;
    private final long timeoutMicros;
    private final WhenUnreachable whenUnreachable;
    private final HttpClient http;

    RemoteLimiter(URI server, Duration timeout, WhenUnreachable whenUnreachable) {
        this.base = server.toString().replaceFirst("/*$", "");
        this.timeoutMicros = TimeUnit.MICROSECONDS.convert(timeout);
        this.whenUnreachable = whenUnreachable;
        this.http = threads.httpClient(
                HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).connectTimeout(timeout));
    }

    @Override
    CompletableFuture<Permit> decide(Call call, long waitMicros) {
        ObjectNode body = json.createObjectNode()
                .put("client", call.client)
                .put("cost", call.cost)
                .put("waitMs", Micros.ceilMillis(waitMicros));
        call.attributes.forEach(body.putObject("attributes")::put);
        CompletableFuture<Reply> reply = post("/v1/check", body, waitMicros);
        return follow(reply, Runnable::run, this::permit, () -> reply.cancel(true));
    }

    private Permit permit(Reply reply) {
        JsonNode answer = reply.json();
        String error = answer.path("error").textValue();
        if (reply.status() == 200 && answer.has("allowed")) {
            long remaining = answer.path("limits")
                    .valueStream()
                    .mapToLong(limit -> limit.path("remaining").asLong())
                    .min()
                    .orElse(Permit.UNKNOWN);
            String permit = answer.path("permit").textValue();
            return answer.get("allowed").asBoolean()
                    ? Permit.grant(remaining, permit == null ? null : (cost, status) -> settle(permit, cost, status))
                    : Permit.refusal(
                            answer.path("refusedBy").asText(),
                            answer.path("retryAfterMs").asLong(Permit.UNKNOWN),
                            remaining);
        } else if (reply.status() == 503 && error != null) {
            return Permit.undecided(false);
        } else if (reply.status() == 400 || reply.status() == 413) {
            throw new IllegalArgumentException(error);
        } else if (reply.status() > 0 && reply.status() < 500) {
            // This is a mistake in the set-up, which must not pass for an outage and so turn the limits off.
            throw new IllegalStateException(
                    base + " answered " + reply.status() + (error == null ? ", and may not be Sluice" : ": " + error));
        }
        String cause = "Sluice at " + base + " cannot be reached: " + describe(reply);
        if (whenUnreachable == WhenUnreachable.THROW) {
            throw new UncheckedIOException(cause, new IOException(reply.failure()));
        }
        log.warn(() -> cause);
        return Permit.undecided(whenUnreachable == WhenUnreachable.ALLOW);
    }

    /** The work has been done by now, so a failure is only logged. A slot then frees itself after its timeout. */
    private CompletableFuture<?> settle(String permit, @Nullable Long cost, @Nullable Integer status) {
        return post(
                        "/v1/settle",
                        json.createObjectNode()
                                .put("permit", permit)
                                .put("cost", cost)
                                .put("status", status),
                        0)
                .thenAccept(reply -> {
                    if (reply.status() != 200) {
                        log.warn(() -> "A permit could not be settled at " + base + ": " + describe(reply));
                    }
                });
    }

    private static String describe(Reply reply) {
        return reply.failure() == null
                ? "the answer was " + reply.status()
                : reply.failure().toString();
    }

    /** The client's own timeout ends with the headers, so it would not notice a body that stalls. */
    @SuppressWarnings("CollectionUndefinedEquality") // Futures are told apart by identity, which is what the set needs.
    private CompletableFuture<Reply> post(String route, ObjectNode body, long waitMicros) {
        HttpRequest request = HttpRequest.newBuilder(URI.create(base + route))
                .header("Content-Type", "application/json")
                .POST(HttpRequest.BodyPublishers.ofString(body.toString()))
                .build();
        CompletableFuture<Reply> reply = new CompletableFuture<>();
        underWay.add(reply);
        Future<?> deadline = deadlines.after(
                waitMicros + timeoutMicros,
                () -> threads.execute(
                        () -> reply.complete(failed(new HttpTimeoutException("it did not answer in time")))));
        // The client completes its own future on the common pool, which the application may have filled with its work.
        AtomicBoolean answered = new AtomicBoolean();
        CompletableFuture<?> exchange = http.sendAsync(
                request,
                head -> BodySubscribers.mapping(BodySubscribers.ofByteArray(), bytes -> {
                    answered.set(true);
                    threads.execute(() -> reply.complete(read(head.statusCode(), bytes)));
                    return bytes;
                }));
        var unused = exchange.whenComplete((response, failure) -> {
            if (failure != null && !answered.get()) {
                reply.complete(failed(Futures.cause(failure)));
            }
        });
        var unusedCleanUp = reply.whenComplete((answer, failure) -> {
            underWay.remove(reply);
            deadline.cancel(false);
            if (!answered.get()) {
                exchange.cancel(true);
            }
        });
        if (isClosed()) {
            reply.complete(closing());
        }
        return reply;
    }

    private Reply read(int status, byte[] body) {
        try {
            return new Reply(status, json.readTree(body), null);
        } catch (IOException notJson) {
            return new Reply(status, MissingNode.getInstance(), null);
        }
    }

    private static Reply failed(Throwable failure) {
        return new Reply(0, MissingNode.getInstance(), failure);
    }

    private Reply closing() {
        return new Reply(503, json.createObjectNode().put("error", "The limiter is closed"), null);
    }

    @Override
    void shutDown() {
        underWay.forEach(reply -> reply.complete(closing()));
        deadlines.close();
    }
}
