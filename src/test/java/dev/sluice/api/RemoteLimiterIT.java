package dev.sluice.api;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.Child;
import dev.sluice.Node;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.Semaphore;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

class RemoteLimiterIT extends RateLimiterContract {
    private static Node node;

    @BeforeAll
    static void start() {
        node = new Node(Node.rules(RULES)).ready();
    }

    @AfterAll
    static void stop() {
        node.close();
    }

    private static RemoteBuilder at(int port, WhenUnreachable choice) {
        return RateLimiter.remote(URI.create("http://127.0.0.1:" + port + "/"), choice);
    }

    @Override
    RateLimiter newLimiter() {
        return at(node.port(), WhenUnreachable.THROW)
                .timeout(Duration.ofSeconds(30))
                .build();
    }

    @Override
    void awaitWaiters(int count) {
        Child.eventually(() -> node.metric("sluice_queue_waiters") == count);
    }

    @Test
    void answersArriveWhileTheApplicationBlocksTheCommonPool() {
        int threads = ForkJoinPool.getCommonPoolParallelism();
        Semaphore work = new Semaphore(0);
        IntStream.range(0, threads).forEach(i -> ForkJoinPool.commonPool().execute(work::acquireUninterruptibly));
        try (RateLimiter limiter = newLimiter()) {
            Child.eventually(() -> work.getQueueLength() == threads);
            assertThat(limiter.tryAcquire("ana").decided()).isTrue();
            try (RateLimiter nowhere = at(Child.freePort(), WhenUnreachable.THROW)
                    .timeout(Duration.ofSeconds(30))
                    .build()) {
                assertThatThrownBy(() -> nowhere.tryAcquire("ana")).hasMessageContaining("ConnectException");
            }
        } finally {
            work.release(threads);
        }
    }

    @Test
    void theUserChoosesWhatHappensWhenNobodyListens() {
        int port = Child.freePort();
        try (RateLimiter allowing = at(port, WhenUnreachable.ALLOW).build();
                RateLimiter denying = at(port, WhenUnreachable.DENY).build();
                RateLimiter throwing = at(port, WhenUnreachable.THROW).build()) {
            assertThat(List.of(allowing.tryAcquire("ana"), denying.tryAcquire("ana")))
                    .noneMatch(Permit::decided)
                    .extracting(Permit::granted)
                    .containsExactly(true, false);
            assertThatThrownBy(() -> throwing.tryAcquire("ana")).isInstanceOf(UncheckedIOException.class);
        }
    }

    @Test
    void anAnswerThatStallsHalfwayMeetsTheDeadline() throws IOException {
        try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
                RateLimiter limiter = at(server.getLocalPort(), WhenUnreachable.THROW)
                        .timeout(Duration.ofSeconds(2))
                        .build()) {
            CompletableFuture<Permit> permit = limiter.acquireAsync(Call.by("ana"), Duration.ZERO);
            try (Socket socket = server.accept()) {
                socket.getOutputStream().write("HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{".getBytes(UTF_8));
                assertThatThrownBy(permit::join).hasMessageContaining("did not answer in time");
            }
        }
    }

    @Test
    void aCallerThatIsNotListedIsAMistakeAndNotAnOutage() {
        try (Node closed = new Node("sluice.callers=192.0.2.1").ready();
                RateLimiter limiter = at(closed.port(), WhenUnreachable.ALLOW)
                        .timeout(Duration.ofSeconds(30))
                        .build()) {
            assertThatThrownBy(() -> limiter.tryAcquire("ana"))
                    .isInstanceOf(IllegalStateException.class)
                    .hasMessageContaining("sluice.callers");
        }
    }

    @Test
    void moreCallsCanWaitThanTheClientHasThreads() {
        Call slot = Call.by("crowd").with("api", "slots");
        try (RateLimiter limiter = newLimiter()) {
            Permit first = limiter.tryAcquire(slot);
            List<CompletableFuture<Permit>> waiting = Stream.generate(
                            () -> limiter.acquireAsync(slot, Duration.ofMinutes(1)))
                    .limit(100)
                    .toList();
            List<CompletableFuture<Void>> closed = waiting.stream()
                    .map(call -> call.thenCompose(Permit::closeAsync))
                    .toList();
            awaitWaiters(100);
            first.close();
            closed.forEach(CompletableFuture::join);
            assertThat(waiting).allMatch(call -> call.join().granted());
        }
    }
}
