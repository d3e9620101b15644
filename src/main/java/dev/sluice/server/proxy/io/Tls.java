package dev.sluice.server.proxy.io;

import static java.util.Objects.requireNonNull;

import dev.sluice.rules.request.Address;
import io.netty.handler.ssl.SslHandler;
import java.security.GeneralSecurityException;
import java.util.List;
import javax.net.ssl.SNIHostName;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.TrustManager;
import org.jspecify.annotations.Nullable;

/** TLS towards clients and towards backends. */
public final class Tls implements AutoCloseable {
    private static final List<String> PROTOCOLS = List.of("h2", "http/1.1");

    private final Handshakes handshakes = new Handshakes();
    private final @Nullable ServedCertificate certificate;
    private final TrustManager @Nullable [] authorities;
    private @Nullable SSLContext outgoing;

    /** Without a certificate, clients speak plain HTTP. Without authorities, those of the system are trusted. */
    public Tls(@Nullable ServedCertificate certificate, TrustManager @Nullable [] authorities) {
        this.certificate = certificate;
        this.authorities = authorities;
    }

    public boolean servesClients() {
        return certificate != null;
    }

    public SslHandler fromClient(Address client) {
        SSLEngine engine = requireNonNull(certificate).context().createSSLEngine();
        engine.setUseClientMode(false);
        engine.setHandshakeApplicationProtocolSelector((same, offered) ->
                PROTOCOLS.stream().filter(offered::contains).findFirst().orElse(""));
        return handler(engine, client);
    }

    public SslHandler toBackend(String host, int port, Address client) {
        SSLEngine engine = outgoing().createSSLEngine(host, port);
        engine.setUseClientMode(true);
        SSLParameters parameters = engine.getSSLParameters();
        parameters.setEndpointIdentificationAlgorithm("HTTPS");
        // Set SNI explicitly, because the JDK sends it only for host names that contain a dot.
        if (Address.parse(host) == null && !host.contains("_")) {
            parameters.setServerNames(List.of(new SNIHostName(host.replaceFirst("\\.$", ""))));
        }
        engine.setSSLParameters(parameters);
        return handler(engine, client);
    }

    /**
     * Returns the TLS context for backends. Loading the system's trust store is slow, so call this once before the
     * first request if a backend uses TLS.
     */
    public synchronized SSLContext outgoing() {
        if (outgoing == null) {
            try {
                outgoing = SSLContext.getInstance("TLS");
                outgoing.init(null, authorities, null);
            } catch (GeneralSecurityException e) {
                throw new IllegalStateException(e);
            }
        }
        return outgoing;
    }

    private SslHandler handler(SSLEngine engine, Address client) {
        Handshakes.Steps steps = handshakes.new Steps(client);
        SslHandler handler = new SslHandler(engine, steps);
        var unused = handler.handshakeFuture().addListener(ended -> {
            if (!ended.isSuccess()) {
                steps.cancel();
            }
        });
        return handler;
    }

    @Override
    public void close() {
        handshakes.close();
    }
}
