package dev.sluice.server.proxy.io;

import static java.util.Objects.requireNonNull;

import dev.sluice.rules.request.Address;
import dev.sluice.support.tasks.FairQueue;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.security.GeneralSecurityException;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import javax.net.ssl.SNIHostName;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.TrustManager;
import org.jspecify.annotations.Nullable;

/** TLS towards clients and towards backends. */
public final class Tls implements AutoCloseable {
    private static final List<String> PROTOCOLS = List.of("h2", "http/1.1");

    private final ExecutorService threads = Executors.newFixedThreadPool(
            Math.max(1, Runtime.getRuntime().availableProcessors() / 2),
            new DefaultThreadFactory("sluice-handshakes", true));

    /** This needs no bound of its own, because the cap on connection memory limits how many steps can wait. */
    private final FairQueue handshakes = new FairQueue(threads, Integer.MAX_VALUE);

    private final @Nullable ServedCertificate certificate;

    /** Without a certificate, clients speak plain HTTP.  */
    public Tls(@Nullable ServedCertificate certificate) {
        this.certificate = certificate;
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

    public SslHandler toBackend(SSLContext context, String host, int port, Address client) {
        SSLEngine engine = context.createSSLEngine(host, port);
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

    /** Makes a TLS context for backends, which is slow. Without authorities, those of the system are trusted. */
    public static SSLContext trusting(TrustManager @Nullable [] authorities) {
        try {
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(null, authorities, null);
            return context;
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }

    /** The handler runs the expensive steps of its handshake off the event loop, where addresses take turns. */
    private SslHandler handler(SSLEngine engine, Address client) {
        Queue<Runnable> steps = new ConcurrentLinkedQueue<>();
        Runnable runStep = () -> Optional.ofNullable(steps.poll()).ifPresent(Runnable::run);
        SslHandler handler = new SslHandler(engine, step -> {
            steps.add(step);
            handshakes.add(client.subscriber(), runStep, steps::clear);
        });
        var unused = handler.handshakeFuture().addListener(ended -> {
            if (!ended.isSuccess()) {
                // A waiting step would keep the closed connection's buffers alive.
                steps.clear();
            }
        });
        return handler;
    }

    @Override
    public void close() {
        threads.shutdownNow();
    }
}
