package dev.sluice.server.proxy.io;

import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import dev.sluice.support.time.Micros;
import io.vertx.core.Vertx;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.net.PemKeyCertOptions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.Signature;
import java.security.SignatureException;
import java.util.List;
import java.util.logging.Logger;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLContext;
import javax.net.ssl.X509KeyManager;
import org.jspecify.annotations.Nullable;

/** The certificate and key that the proxy presents to clients. They are reloaded when their files change. */
public final class ServedCertificate {
    /** How often {@link #reload} is meant to run. */
    public static final long POLL_MICROS = 2 * Micros.SECOND;

    private static final Logger LOG = Logger.getLogger(ServedCertificate.class.getName());

    /**
     * The TLS session cache size. The JDK's default of 20,480 could take more heap than all connections are allowed.
     */
    private static final int SESSIONS = 2_048;

    private final Path certificateFile;
    private final Path keyFile;
    private final Vertx vertx;
    private List<Buffer> contents;
    private @Nullable String failure;
    private volatile SSLContext context;

    /** Throws {@link BadInputException} if the files cannot be used. */
    public ServedCertificate(Path certificateFile, Path keyFile, Vertx vertx) {
        this.certificateFile = certificateFile;
        this.keyFile = keyFile;
        this.vertx = vertx;
        this.contents = read();
        this.context = load(contents);
    }

    SSLContext context() {
        return context;
    }

    /**
     * Reloads the files if they have changed. If they are not a usable pair, as during a renewal, the old pair stays.
     */
    public void reload() {
        try {
            List<Buffer> now = read();
            if (!now.equals(contents)) {
                context = load(now);
                contents = now;
                LOG.info("The proxy now serves the renewed certificate in " + certificateFile);
            }
            failure = null;
        } catch (BadInputException e) {
            if (!e.getMessage().equals(failure)) {
                LOG.warning("Keeping the proxy's old certificate, because " + e.getMessage());
            }
            failure = e.getMessage();
        }
    }

    private List<Buffer> read() {
        try {
            return List.of(
                    Buffer.buffer(Files.readAllBytes(certificateFile)), Buffer.buffer(Files.readAllBytes(keyFile)));
        } catch (IOException e) {
            throw new BadInputException(certificateFile + " or " + keyFile + " cannot be read: " + Words.of(e));
        }
    }

    private SSLContext load(List<Buffer> files) {
        try {
            KeyManager[] managers = new PemKeyCertOptions()
                    .setCertValue(files.get(0))
                    .setKeyValue(files.get(1))
                    .getKeyManagerFactory(vertx)
                    .getKeyManagers();
            requirePair((X509KeyManager) managers[0]);
            SSLContext loaded = SSLContext.getInstance("TLS");
            loaded.init(managers, null, null);
            loaded.getServerSessionContext().setSessionCacheSize(SESSIONS);
            return loaded;
        } catch (Exception e) {
            throw new BadInputException(certificateFile + " and " + keyFile
                    + " are not a certificate and its key in PEM: " + Words.printable(String.valueOf(e.getMessage())));
        }
    }

    /** Checks that the key matches the certificate. A mismatched key would load, and then fail every handshake. */
    private static void requirePair(X509KeyManager manager) throws GeneralSecurityException {
        String rsa = manager.chooseServerAlias("RSA", null, null);
        String alias = rsa != null ? rsa : manager.chooseServerAlias("EC", null, null);
        Signature signature = Signature.getInstance(rsa != null ? "SHA256withRSA" : "SHA256withECDSA");
        signature.initSign(manager.getPrivateKey(alias));
        byte[] signed = signature.sign();
        signature.initVerify(manager.getCertificateChain(alias)[0].getPublicKey());
        if (!signature.verify(signed)) {
            throw new SignatureException("the key belongs to another certificate");
        }
    }
}
