package dev.sluice.server.transport;

import dev.sluice.server.transport.route.DirectRoutes;
import io.quarkus.vertx.http.HttpServerOptionsCustomizer;
import io.vertx.core.http.HttpServerOptions;
import jakarta.inject.Singleton;

/** Sets the limits that Vert.x has options for, and turns off the features that Sluice does not use. */
@Singleton
class ServerOptions implements HttpServerOptionsCustomizer {
    private final Connections connections;

    private final DirectRoutes routes;

    ServerOptions(Connections connections, DirectRoutes routes) {
        this.routes = routes;
        this.connections = connections;
    }

    @Override
    public void customizeHttpServer(HttpServerOptions options) {
        bound(options);
        // Disable Vert.x's idle timeout. It does not see the direct routes' traffic, and would close busy connections.
        // ConnectionBounds has its own timer.
        options.setIdleTimeout(0);
        Pipeline.prepare(connections, options, routes);
    }

    private static void bound(HttpServerOptions options) {
        // A balancer's X-Forwarded-Uri can be as long as the request line that it accepts.
        options.setMaxInitialLineLength(PeerLimits.MAX_LINE_BYTES).setMaxHeaderSize(PeerLimits.MAX_HEADER_BYTES);
        options.getInitialSettings()
                .setMaxConcurrentStreams(PeerLimits.MAX_STREAMS)
                .setMaxHeaderListSize(options.getMaxHeaderSize());
        // Envoy resets a stream whenever its client hangs up, so Http2Bounds caps only the resets of peers that are not
        // trusted.
        options.setHttp2RstFloodMaxRstFramePerWindow(Integer.MAX_VALUE);
        // WebSocket compression would inspect every request and answer.
        options.setPerFrameWebSocketCompressionSupported(false).setPerMessageWebSocketCompressionSupported(false);
    }

    @Override
    public void customizeHttpsServer(HttpServerOptions options) {
        customizeHttpServer(options);
    }
}
