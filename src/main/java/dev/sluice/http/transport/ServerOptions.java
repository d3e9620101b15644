package dev.sluice.http.transport;

import io.quarkus.vertx.http.HttpServerOptionsCustomizer;
import io.vertx.core.http.HttpServerOptions;
import jakarta.inject.Singleton;

/** Sets those bounds that the server has options for, and turns off what Sluice does not use. */
@Singleton
class ServerOptions implements HttpServerOptionsCustomizer {
    private final Connections connections;

    ServerOptions(Connections connections) {
        this.connections = connections;
    }

    @Override
    public void customizeHttpServer(HttpServerOptions options) {
        bound(options);
        Pipeline.prepare(connections, options);
    }

    static void bound(HttpServerOptions options) {
        options.getInitialSettings()
                .setMaxConcurrentStreams(PeerLimits.MAX_STREAMS)
                .setMaxHeaderListSize(options.getMaxHeaderSize());
        // Envoy resets a stream whenever its client hangs up. A reset stream costs no more than any other request.
        options.setHttp2RstFloodMaxRstFramePerWindow(Integer.MAX_VALUE);
        // WebSocket compression would inspect every request and answer.
        options.setPerFrameWebSocketCompressionSupported(false).setPerMessageWebSocketCompressionSupported(false);
    }

    @Override
    public void customizeHttpsServer(HttpServerOptions options) {
        customizeHttpServer(options);
    }
}
