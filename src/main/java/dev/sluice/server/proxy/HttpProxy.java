package dev.sluice.server.proxy;

import dev.sluice.engine.Limiter;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.http.CorsHeaders;
import dev.sluice.http.LimitHeaders;
import dev.sluice.http.Problem;
import dev.sluice.http.RequestHead;
import dev.sluice.http.RequestReader;
import dev.sluice.http.VertxRequester;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.request.Request;
import dev.sluice.server.transport.Connections;
import dev.sluice.server.transport.FinalResponses;
import dev.sluice.server.transport.LateFlush;
import dev.sluice.server.transport.Pipeline;
import dev.sluice.support.text.BadInputException;
import io.vertx.core.AbstractVerticle;
import io.vertx.core.MultiMap;
import io.vertx.core.Promise;
import io.vertx.core.http.HttpClient;
import io.vertx.core.http.HttpClientOptions;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServerOptions;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.core.http.HttpVersion;
import io.vertx.core.http.PoolOptions;
import io.vertx.core.http.RequestOptions;
import io.vertx.core.net.PemKeyCertOptions;
import io.vertx.core.net.PemTrustOptions;
import io.vertx.core.net.SocketAddress;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One event loop's part of the HTTP proxy. It decides each request, and hands the admitted ones to an {@link Exchange}. */
public final class HttpProxy extends AbstractVerticle {
    private static final int CONNECT_MILLIS = 10_000;
    private static final int MAX_RESPONSE_HEADER_BYTES = 32 * 1024;

    private static final int MAX_WAITING_FOR_A_CONNECTION = 1_024;

    /** A request is never sent twice, so an idle connection must be given up before a backend would close it. */
    private static final int KEEP_ALIVE_SECONDS = 1;

    /**
     * The proxy's settings.
     *
     * @param certificate what the proxy presents to clients, if it speaks TLS to them
     * @param authorities whom to trust for the backend's certificate, in place of the system's authorities
     * @param backendConnections how many each event loop may open
     */
    public record Options(
            SocketAddress listen,
            Upstream upstream,
            Duration timeout,
            @Nullable PemKeyCertOptions certificate,
            @Nullable PemTrustOptions authorities,
            int backendConnections) {}

    private final Options options;
    private final Limiter limiter;
    private final RequestReader reader;
    private final LimitHeaders limitHeaders;
    private final Connections connections;
    private final Traffic traffic;

    public HttpProxy(
            Options options,
            Limiter limiter,
            RequestReader reader,
            LimitHeaders limitHeaders,
            Connections connections,
            Traffic traffic) {
        this.options = options;
        this.limiter = limiter;
        this.reader = reader;
        this.limitHeaders = limitHeaders;
        this.connections = connections;
        this.traffic = traffic;
    }

    @Override
    public void start(Promise<Void> started) {
        HttpServerOptions server = new HttpServerOptions()
                .setHost(options.listen().host())
                .setPort(options.listen().port())
                .setHandle100ContinueAutomatically(true)
                .setIdleTimeout(Tunnel.IDLE_SECONDS);
        if (options.certificate() != null) {
            server.setSsl(true).setUseAlpn(true).setKeyCertOptions(options.certificate());
        }
        Pipeline.prepareHttpProxy(connections, server);
        HttpClient backend = backend();
        vertx.createHttpServer(server)
                // A client that breaks its connection off is no fault of the proxy's. Its exchange sees the close.
                .connectionHandler(connection -> connection.exceptionHandler(broken -> connection.close()))
                .requestHandler(request -> decide(request, backend))
                .listen()
                .<Void>mapEmpty()
                .onComplete(started);
    }

    private HttpClient backend() {
        Upstream upstream = options.upstream();
        HttpClientOptions client = new HttpClientOptions()
                .setSsl(upstream.usesTls())
                .setTrustOptions(options.authorities())
                .setDefaultHost(upstream.url().getHost())
                .setDefaultPort(upstream.port())
                .setConnectTimeout(CONNECT_MILLIS)
                .setKeepAliveTimeout(KEEP_ALIVE_SECONDS)
                .setIdleTimeout(Tunnel.IDLE_SECONDS)
                .setMaxHeaderSize(MAX_RESPONSE_HEADER_BYTES);
        PoolOptions pool = new PoolOptions()
                .setHttp1MaxSize(options.backendConnections())
                .setMaxWaitQueueSize(MAX_WAITING_FOR_A_CONNECTION)
                .setCleanerPeriod(250);
        return vertx.httpClientBuilder()
                .with(client)
                .with(pool)
                .withConnectHandler(connection -> {
                    LateFlush.addTo(connection);
                    FinalResponses.addTo(connection);
                })
                .build();
    }

    private void decide(HttpServerRequest request, HttpClient backend) {
        if (!traffic.begin()) {
            Problem.of(Decision.failed(Verdict.DRAINING)).send(answer(request).putHeader(HttpHeaders.RETRY_AFTER, "1"));
            return;
        }
        if (!ProxyHeaders.endsWithItsHead(request)) {
            request.pause();
        }
        try {
            if (request.method().equals(HttpMethod.CONNECT)) {
                throw new BadInputException("The proxy does not support CONNECT");
            }
            RuleSet rules = limiter.rules();
            RequestHead head = reader.head(request);
            boolean trusted = reader.proxies().contains(head.peer());
            String target = ProxyHeaders.target(request);
            MultiMap headers = ProxyHeaders.forBackend(request, options.upstream(), rules.attributes(), trusted);
            Request asked = reader.direct(head, rules);
            CompletableFuture<Decision> decision = reader.identifyAnd(head, rules, asked, identified -> {
                ProxyHeaders.nameClient(headers, identified.get(Request.CLIENT));
                return limiter.decideOrWait(identified);
            });
            RequestOptions outgoing = new RequestOptions()
                    .setMethod(request.method())
                    .setURI(target)
                    .setHeaders(headers);
            new VertxRequester(action -> request.response().closeHandler(closed -> action.run()))
                    .await(
                            decision,
                            failure -> refuse(request, Problem.of(failure)),
                            answer -> onDecision(request, answer, backend, outgoing));
        } catch (IllegalArgumentException unfit) {
            refuse(request, new Problem(400, "A header has a character that cannot be forwarded"));
        } catch (RuntimeException e) {
            refuse(request, Problem.of(e));
        }
    }

    private void onDecision(HttpServerRequest request, Decision decision, HttpClient backend, RequestOptions outgoing) {
        if (!decision.allowed()) {
            limitHeaders.write(decision, request.response().headers()::set);
            refuse(request, Problem.of(decision));
            return;
        }
        new Exchange(vertx, request, limiter.holds().open(decision), traffic, options.timeout(), own -> {
                    ProxyHeaders.rewriteLocation(request, outgoing.getHeaders(), options.upstream());
                    limitHeaders.writeLimits(decision, answer(request).headers()::set);
                    CorsHeaders.write(
                            limiter.rules(),
                            request.getHeader(Request.ORIGIN),
                            own,
                            request.response().headers()::add);
                })
                .start(backend, outgoing);
    }

    private void refuse(HttpServerRequest request, Problem problem) {
        traffic.end();
        request.resume();
        if (!request.response().closed()) {
            CorsHeaders.write(limiter.rules(), request, true);
            problem.send(answer(request));
        }
    }

    private HttpServerResponse answer(HttpServerRequest request) {
        boolean last = traffic.isDraining() && request.version() != HttpVersion.HTTP_2;
        return last ? request.response().putHeader(HttpHeaders.CONNECTION, HttpHeaders.CLOSE) : request.response();
    }
}
