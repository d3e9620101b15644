package dev.sluice.server.app;

import com.oracle.svm.core.annotate.Alias;
import com.oracle.svm.core.annotate.Substitute;
import com.oracle.svm.core.annotate.TargetClass;
import io.netty.handler.ssl.ApplicationProtocolConfig;
import io.netty.handler.ssl.CipherSuiteFilter;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextOption;
import io.netty.handler.ssl.SslProvider;
import java.security.PrivateKey;
import java.security.Provider;
import java.security.SecureRandom;
import java.security.cert.X509Certificate;
import java.util.Map;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLException;
import javax.net.ssl.TrustManagerFactory;

/**
 * Keeps Netty's OpenSSL classes out of the native image, which cannot be built with them. Quarkus does that by
 * substituting the method that chooses a TLS provider, but our Netty is newer than Quarkus's and has another overload
 * of that method. Delete this class when Quarkus's own Netty is new enough.
 */
@SuppressWarnings({"UnusedVariable", "UnusedNestedClass"}) // Only the native image builder reads these signatures.
final class NettySubstitutions {
    private NettySubstitutions() {}

    @TargetClass(className = "io.netty.handler.ssl.ResumptionController")
    private static final class Resumptions {
        @Alias
        Resumptions() {}
    }

    @TargetClass(className = "io.netty.handler.ssl.JdkSslClientContext")
    private static final class JdkContext {
        @Alias
        JdkContext(
                Provider provider,
                X509Certificate[] trusted,
                TrustManagerFactory trustManagers,
                X509Certificate[] chain,
                PrivateKey key,
                String password,
                KeyManagerFactory keyManagers,
                Iterable<String> ciphers,
                CipherSuiteFilter cipherFilter,
                ApplicationProtocolConfig alpn,
                String[] protocols,
                long cacheSize,
                long timeout,
                SecureRandom random,
                String keyStoreType,
                String nameCheck,
                Resumptions resumptions)
                throws SSLException {}
    }

    @TargetClass(SslContext.class)
    static final class Contexts {
        private Contexts() {}

        @Substitute
        static SslContext newClientContextInternal(
                SslProvider kind,
                Provider provider,
                X509Certificate[] trusted,
                TrustManagerFactory trustManagers,
                X509Certificate[] chain,
                PrivateKey key,
                String password,
                KeyManagerFactory keyManagers,
                Iterable<String> ciphers,
                CipherSuiteFilter cipherFilter,
                ApplicationProtocolConfig alpn,
                String[] protocols,
                long cacheSize,
                long timeout,
                boolean startTls,
                boolean ocsp,
                SecureRandom random,
                String keyStoreType,
                String nameCheck,
                Map.Entry<SslContextOption<?>, Object>[] options)
                throws SSLException {
            if (ocsp) {
                throw new SSLException("The native executable does not support OCSP");
            }
            return (SslContext) (Object) new JdkContext(
                    provider,
                    trusted,
                    trustManagers,
                    chain,
                    key,
                    password,
                    keyManagers,
                    ciphers,
                    cipherFilter,
                    alpn,
                    protocols,
                    cacheSize,
                    timeout,
                    random,
                    keyStoreType,
                    nameCheck,
                    new Resumptions());
        }
    }
}
