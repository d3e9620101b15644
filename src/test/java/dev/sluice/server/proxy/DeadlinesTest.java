package dev.sluice.server.proxy;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Child;
import dev.sluice.Wire;
import dev.sluice.engine.Asking;
import dev.sluice.engine.Limiter;
import dev.sluice.engine.auto.AutoLimit;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.stats.Outcome;
import dev.sluice.http.LimitHeaders;
import dev.sluice.http.RequestReader;
import dev.sluice.http.vertx.Answers;
import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.rules.identity.Credentials;
import dev.sluice.rules.request.AddressRanges;
import dev.sluice.rules.request.Request;
import dev.sluice.rules.request.TrustedProxies;
import dev.sluice.server.proxy.backend.Backends;
import dev.sluice.server.proxy.backend.ProxyRoute;
import dev.sluice.server.proxy.backend.ProxyRoutes;
import dev.sluice.server.proxy.backend.Upstream;
import dev.sluice.server.proxy.io.BodyRoom;
import dev.sluice.server.proxy.io.Sockets;
import dev.sluice.server.proxy.io.Tls;
import dev.sluice.server.transport.Connections;
import dev.sluice.server.transport.EventLoops;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.support.tasks.FairQueue;
import dev.sluice.support.time.ManualClock;
import dev.sluice.support.time.Micros;
import io.vertx.core.Vertx;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The proxy's deadlines, on real sockets and on a clock that moves only when a test moves it. */
class DeadlinesTest {
    /** This is the shortest timeout that the proxy keeps to, and makes it look at all deadlines this often. */
    private static final Duration UPSTREAM_TIMEOUT = Duration.ofMillis(100);

    private final ManualClock clock = new ManualClock(1_800_000_000L * Micros.SECOND);
    private final AtomicLong clockReads = new AtomicLong();
    private final Vertx vertx = Vertx.vertx();
    private final int port = Child.freePort();
    private final Connections connections = Connections.sizedFor(1 << 28, 4_096, peer -> false, this::nowNanos);
    private final Sockets sockets = new Sockets(vertx, connections, new AddressRanges(List.of()));
    private Limiter limiter;
    private Backend backend;
    private Wire wire;

    private long nowNanos() {
        long now = clock.nowMicros() * 1_000;
        clockReads.incrementAndGet();
        return now;
    }

    @BeforeEach
    void start() throws Exception {
        backend = new Backend();
        limiter = new Limiter(
                RuleSetReader.parse("""
                        rules:
                          - {name: names, match: {path: /form}, per: body.name, limits: 9/h}
                          - {name: hourly, match: {path: /slow}, per: global, limits: 1/20m, queue: {wait: 30m}}
                          - {name: auto, match: {path: /upload}, per: global, algorithm: in-flight, limits: auto, queue: {wait: 500ms}}
                        """), new MemoryStore(clock, 1 << 20), clock, new Limiter.Options(null, 10, 10));
        Backends backends =
                new Backends(List.of(Upstream.parse(backend.url())), InetAddress::getAllByName, UPSTREAM_TIMEOUT, null);
        backends.resolve();
        HttpProxy proxy = new HttpProxy(
                new HttpProxy.Options(1 << 20, null),
                new HttpProxy.Parts(
                        limiter,
                        new RequestReader(
                                new TrustedProxies(new AddressRanges(List.of())),
                                new Credentials(Runnable::run, Runnable::run, clock)),
                        new LimitHeaders(List.of(), clock, Answers.ASCII),
                        clock,
                        new FairQueue(Runnable::run),
                        new BodyRoom(1 << 20, this::nowNanos),
                        new BodyRoom(1 << 20, this::nowNanos),
                        new BackendFigures(),
                        null),
                new ProxyRoutes(new ProxyRoute(null, backends, Map.of(), true)),
                sockets,
                new Tls(null),
                new Traffic());
        sockets.listen(new InetSocketAddress(InetAddress.getLoopbackAddress(), port), proxy::accept);
        wire = new Wire(port);
    }

    @AfterEach
    void stop() throws Exception {
        wire.close();
        backend.go.release(9);
        backend.close();
        sockets.closeAll();
        vertx.close().toCompletionStage().toCompletableFuture().join();
    }

    /** Returns once the proxy has read what was sent, and has looked at its deadlines since. */
    private void settle() {
        for (int round = 0; round < 3; round++) {
            long before = clockReads.get();
            Child.eventually(() -> clockReads.get() > before);
            EventLoops.all(vertx).forEach(loop -> loop.submit(() -> {}).syncUninterruptibly());
        }
    }

    private void pass(Duration time) {
        settle();
        clock.advance(time.toNanos() / 1_000);
    }

    private void passJustUnder(Duration time) {
        pass(time.minusMillis(1));
        settle();
    }

    @Test
    void aRequestHasTenSecondsForItsHead() {
        wire.send("GET / HTTP/1.1\r\n");
        passJustUnder(Duration.ofSeconds(10));
        assertThat(wire.send("Host: localhost\r\n\r\n").read().status()).isEqualTo(200);

        wire.send("GET / HTTP/1.1\r\n");
        pass(Duration.ofSeconds(10));

        assertThat(wire.awaitClose()).isTrue();
    }

    @Test
    void aConnectionMayBeIdleForFiveMinutes() {
        assertThat(wire.send(Wire.request("GET", "/")).read().status()).isEqualTo(200);
        passJustUnder(Duration.ofMinutes(5));
        assertThat(wire.send(Wire.request("GET", "/")).read().status()).isEqualTo(200);

        pass(Duration.ofMinutes(5));

        assertThat(wire.awaitClose()).isTrue();
    }

    @Test
    void aBodyMayPauseForThirtySecondsEachTime() {
        String head = Wire.request("POST", "/form", "Content-Type: application/json", "Content-Length: 12");
        wire.send(head + "{\"name\"");
        passJustUnder(Duration.ofSeconds(30));
        wire.send(":");
        passJustUnder(Duration.ofSeconds(30));
        assertThat(wire.send("\"a\"}").read().status()).isEqualTo(200);

        wire.send(head + "{\"name\"");
        pass(Duration.ofSeconds(30));

        assertThat(wire.awaitClose()).isTrue();
        assertThat(backend.requests).hasValue(1);
    }

    @Test
    void aBackendHasTheUpstreamTimeoutToBeginItsResponse() {
        wire.send(Wire.request("GET", "/hold"));
        Child.eventually(() -> backend.working.get() == 1);
        passJustUnder(UPSTREAM_TIMEOUT);
        backend.go.release();
        assertThat(wire.read().status()).isEqualTo(200);

        wire.send(Wire.request("GET", "/hold"));
        Child.eventually(() -> backend.working.get() == 1);
        pass(UPSTREAM_TIMEOUT);

        assertThat(wire.read().status()).isEqualTo(504);
    }

    /** Sends all but the last byte of a body. Then a pile of other requests closes the limit, and that byte follows. */
    private List<Decision> finishUploadDuringAnOverload() {
        AutoLimit auto = limiter.autoLimits().get("auto");
        clock.advance(Micros.SECOND);
        wire.send(Wire.request("POST", "/upload", "Content-Length: 2") + "a");
        Child.eventually(() -> backend.requests.get() == 1 && auto.inFlight() == 0);
        List<Decision> pile = new ArrayList<>();
        while (auto.limit() > auto.inFlight() && pile.size() < 1_000) {
            pile.add(limiter.decide(new Request().set(Request.PATH, "/upload"), Asking.IN_TURN)
                    .join());
        }
        wire.send("b");
        Child.eventually(() -> limiter.waiting() == 1);
        return pile;
    }

    @Test
    void theWaitOfADelayedUploadForASlotIsNotTheBackendsTime() {
        List<Decision> pile = finishUploadDuringAnOverload();
        passJustUnder(UPSTREAM_TIMEOUT.multipliedBy(3));

        limiter.holds().cancel(pile.get(0));

        assertThat(wire.read().body()).startsWith("/upload 2 ");
        assertThat(limiter.statistics().byRule().get("auto").count(Outcome.ALLOWED))
                .isEqualTo(pile.size() + 1);
    }

    @Test
    void aDelayedUploadFinishesDuringAShutdown() {
        finishUploadDuringAnOverload();

        limiter.drain();

        assertThat(wire.read().body()).startsWith("/upload 2 ");
    }

    @Test
    void aDelayedUploadStopsWaitingForARuleThatIsRemoved() {
        finishUploadDuringAnOverload();

        limiter.reload(RuleSetReader.parse("rules: [{name: other, limits: 9/h}]"));

        assertThat(wire.read().body()).startsWith("/upload 2 ");
    }

    @Test
    void aDelayedUploadThatGetsNoSlotInTimeIsRefused() {
        List<Decision> pile = finishUploadDuringAnOverload();

        pass(Duration.ofMillis(600));

        Wire.Answer answer = wire.read();
        assertThat(answer.status()).isEqualTo(503);
        assertThat(answer.headers()).containsEntry("retry-after", "1");
        assertThat(limiter.statistics().byRule().get("auto").count(Outcome.REFUSED))
                .isEqualTo(1);
        assertThat(limiter.autoLimits().get("auto").inFlight()).isEqualTo(pile.size());
    }

    @Test
    void aDelayedUploadLeavesTheQueueWhenItsClientHangsUp() {
        List<Decision> pile = finishUploadDuringAnOverload();

        wire.close();

        Child.eventually(() -> limiter.waiting() == 0);
        limiter.holds().cancel(pile.get(0));
        assertThat(limiter.autoLimits().get("auto").inFlight()).isEqualTo(pile.size() - 1);
    }

    @Test
    void timeInAQueueCountsTowardsNoDeadline() {
        assertThat(wire.send(Wire.request("GET", "/slow")).read().status()).isEqualTo(200);
        wire.send(Wire.request("GET", "/slow"));

        passJustUnder(Duration.ofMinutes(20));
        assertThat(backend.requests).hasValue(1);
        pass(Duration.ofMillis(2));

        assertThat(wire.read().status()).isEqualTo(200);
    }
}
