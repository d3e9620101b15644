package dev.sluice.rules.identity;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.sun.net.httpserver.HttpServer;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.security.Key;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.jose4j.jwa.AlgorithmConstraints;
import org.jose4j.jwk.EcJwkGenerator;
import org.jose4j.jwk.JsonWebKeySet;
import org.jose4j.jwk.OkpJwkGenerator;
import org.jose4j.jwk.PublicJsonWebKey;
import org.jose4j.jwk.RsaJwkGenerator;
import org.jose4j.jws.JsonWebSignature;
import org.jose4j.keys.EllipticCurves;
import org.jose4j.lang.JoseException;
import org.jspecify.annotations.Nullable;

/** Signs tokens, and serves its public keys on loopback. */
public final class Issuer implements AutoCloseable {
    private final Map<String, PublicJsonWebKey> keys = new ConcurrentHashMap<>();
    private final AtomicInteger fetches = new AtomicInteger();
    private final HttpServer server;
    private volatile boolean broken;
    private volatile boolean trickling;

    public Issuer() throws IOException, JoseException {
        add("RS256", RsaJwkGenerator.generateJwk(2048));
        add("ES256", EcJwkGenerator.generateJwk(EllipticCurves.P256));
        add("EdDSA", OkpJwkGenerator.generateJwk("Ed25519"));
        server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/", exchange -> {
            fetches.incrementAndGet();
            byte[] json = (broken ? "{}" : new JsonWebKeySet(List.copyOf(keys.values())).toJson()).getBytes(UTF_8);
            exchange.sendResponseHeaders(200, json.length);
            for (int i = 0; i < json.length; i++) {
                exchange.getResponseBody().write(json[i]);
                if (trickling) {
                    exchange.getResponseBody().flush();
                    LockSupport.parkNanos(Duration.ofMillis(200).toNanos());
                }
            }
            exchange.close();
        });
        server.start();
    }

    /** The key replaces the one that signed with this algorithm so far. */
    void add(String algorithm, PublicJsonWebKey key) {
        key.setKeyId(UUID.randomUUID().toString());
        keys.put(algorithm, key);
    }

    PublicJsonWebKey key(String algorithm) {
        return requireNonNull(keys.get(algorithm));
    }

    void breakKeys(boolean on) {
        broken = on;
    }

    /** Sends the keys so slowly that no single read times out, but the whole takes minutes. */
    void trickle(boolean on) {
        trickling = on;
    }

    int fetches() {
        return fetches.get();
    }

    /** The first line of a rules file that trusts this issuer. */
    public String identity() {
        return "identity: {jwt: {keys: 'http://127.0.0.1:" + server.getAddress().getPort()
                + "/', issuer: me, audience: api, claims: {tier: org.plan}}}\n";
    }

    public static JsonObject claims(String subject) {
        return new JsonObject()
                .put("sub", subject)
                .put("iss", "me")
                .put("aud", "api")
                .put("exp", Instant.now().getEpochSecond() + 3_600)
                .put("org", new JsonObject().put("plan", "pro"));
    }

    public String token(String algorithm, JsonObject claims) throws JoseException {
        return sign(algorithm, key(algorithm).getKeyId(), key(algorithm).getPrivateKey(), claims);
    }

    static String sign(String algorithm, String keyId, @Nullable Key key, JsonObject claims) throws JoseException {
        JsonWebSignature signature = new JsonWebSignature();
        signature.setAlgorithmConstraints(AlgorithmConstraints.NO_CONSTRAINTS);
        signature.setAlgorithmHeaderValue(algorithm);
        signature.setKeyIdHeaderValue(keyId);
        signature.setKey(key);
        signature.setPayload(claims.encode());
        return signature.getCompactSerialization();
    }

    @Override
    public void close() {
        server.stop(0);
    }
}
