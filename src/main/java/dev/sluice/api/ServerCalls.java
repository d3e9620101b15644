package dev.sluice.api;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.sluice.support.tasks.Futures;
import dev.sluice.support.tasks.Threads;
import dev.sluice.support.tasks.Worker;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpHeaders;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.net.http.HttpResponse.BodySubscribers;
import java.net.http.HttpTimeoutException;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Posts JSON to a server, with a deadline for the whole exchange.
 *
 * <p>The JDK's client reports an asynchronous call's failure on the common pool, which the application may have filled with
 * its own work. So each call blocks a thread of ours. Only when too many are under way does one go without a thread, and its
 * deadline then still holds.
 */
final class ServerCalls {
    private static final int MAX_THREADS = 64;
    private static final HttpHeaders NO_HEADERS = HttpHeaders.of(Map.of(), (name, value) -> true);

    /** What came back. If nothing did, the status is 0 and there is a failure. */
    record Reply(
            int status,
            HttpHeaders headers,
            JsonNode json,
            @Nullable Throwable failure) {
        static Reply failed(Throwable failure) {
            return new Reply(0, NO_HEADERS, MissingNode.getInstance(), failure);
        }

        String describe() {
            return failure == null ? "the answer was " + status : failure.toString();
        }
    }

    private final ObjectMapper json = new ObjectMapper();
    private final Worker deadlines = new Worker("sluice-deadlines");
    private final Set<CompletableFuture<Reply>> underWay = ConcurrentHashMap.newKeySet();
    private final Semaphore freeThreads = new Semaphore(MAX_THREADS);
    private final Threads threads;
    private final long timeoutMicros;
    private final HttpClient http;
    private volatile boolean closed;

    ServerCalls(Duration timeout, Threads threads) {
        this.threads = threads;
        this.timeoutMicros = TimeUnit.MICROSECONDS.convert(timeout);
        this.http = threads.httpClient(
                HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).connectTimeout(timeout));
    }

    /** The client's own timeout ends with the headers, so it would not notice a body that stalls. */
    @SuppressWarnings("CollectionUndefinedEquality") // Futures are told apart by identity, which is what the set needs.
    CompletableFuture<Reply> post(String url, ObjectNode body, long waitMicros) {
        HttpRequest request = HttpRequest.newBuilder(URI.create(url))
                .header("Content-Type", "application/json")
                .POST(HttpRequest.BodyPublishers.ofString(body.toString()))
                .build();
        CompletableFuture<Reply> reply = new CompletableFuture<>();
        underWay.add(reply);
        Future<?> deadline = deadlines.after(
                waitMicros + timeoutMicros,
                () -> threads.execute(
                        () -> reply.complete(Reply.failed(new HttpTimeoutException("it did not answer in time")))));
        var unused = reply.whenComplete((answer, failure) -> {
            underWay.remove(reply);
            deadline.cancel(false);
        });
        if (closed) {
            reply.complete(closing());
        } else if (freeThreads.tryAcquire()) {
            sendOnThread(request, reply);
        } else {
            sendWithoutThread(request, reply);
        }
        return reply;
    }

    private void sendOnThread(HttpRequest request, CompletableFuture<Reply> reply) {
        AtomicReference<@Nullable Reply> outcome = new AtomicReference<>();
        FutureTask<?> exchange = new FutureTask<>(() -> outcome.set(send(request)), null);
        var unused = reply.whenComplete((answer, failure) -> exchange.cancel(true));
        threads.execute(() -> {
            exchange.run();
            freeThreads.release();
            Optional.ofNullable(outcome.get()).ifPresent(reply::complete);
        });
    }

    /** An interrupt comes only after the reply has been completed in another way, and it closes the connection. */
    private Reply send(HttpRequest request) {
        try {
            HttpResponse<byte[]> response = http.send(request, BodyHandlers.ofByteArray());
            return read(response.statusCode(), response.headers(), response.body());
        } catch (IOException | InterruptedException | RuntimeException e) {
            return Reply.failed(e);
        }
    }

    private void sendWithoutThread(HttpRequest request, CompletableFuture<Reply> reply) {
        AtomicBoolean answered = new AtomicBoolean();
        CompletableFuture<?> exchange = http.sendAsync(
                request,
                head -> BodySubscribers.mapping(BodySubscribers.ofByteArray(), bytes -> {
                    answered.set(true);
                    threads.execute(() -> reply.complete(read(head.statusCode(), head.headers(), bytes)));
                    return bytes;
                }));
        var unused = exchange.whenComplete((response, failure) -> {
            if (failure != null && !answered.get()) {
                threads.execute(() -> reply.complete(Reply.failed(Futures.cause(failure))));
            }
        });
        var unusedCleanUp = reply.whenComplete((answer, failure) -> {
            if (!answered.get()) {
                exchange.cancel(true);
            }
        });
    }

    private Reply read(int status, HttpHeaders headers, byte[] body) {
        try {
            return new Reply(status, headers, json.readTree(body), null);
        } catch (IOException notJson) {
            return new Reply(status, headers, MissingNode.getInstance(), null);
        }
    }

    private Reply closing() {
        return new Reply(503, NO_HEADERS, json.createObjectNode().put("error", "The limiter is closed"), null);
    }

    void close() {
        closed = true;
        underWay.forEach(reply -> reply.complete(closing()));
        deadlines.close();
    }
}
