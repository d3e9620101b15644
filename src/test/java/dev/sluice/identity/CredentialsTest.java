package dev.sluice.identity;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.core.ManualClock;
import dev.sluice.core.Micros;
import dev.sluice.request.Request;
import dev.sluice.rules.Identity;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.file.RuleSetReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Base64;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.jose4j.jwk.EcJwkGenerator;
import org.jose4j.keys.EllipticCurves;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CredentialsTest {
    private final ManualClock clock = new ManualClock(System.currentTimeMillis() * Micros.MILLI);
    private final Deque<Runnable> tasks = new ArrayDeque<>();
    private final Credentials credentials = new Credentials(tasks::add, clock);
    private Identity identity = Identity.NONE;

    private void trust(String yaml) {
        RuleSet rules = RuleSetReader.parse(yaml + "rules: [{name: a, limits: 1/s}]");
        identity = rules.attributes().identity();
        credentials.follow(rules);
    }

    private CompletableFuture<Request> ask(String token, String ip) {
        return credentials.identify(Request.EMPTY.with(Request.IP, ip), identity, header -> "bearer " + token);
    }

    private @Nullable String client(String token) {
        CompletableFuture<Request> request = ask(token, "192.0.2.1");
        while (!tasks.isEmpty()) {
            tasks.remove().run();
        }
        return request.join().get(Request.CLIENT);
    }

    @Test
    void aTokenIsVerifiedOnceAndIsGoodUntilItExpires() throws Exception {
        try (Issuer issuer = new Issuer()) {
            trust(issuer.identity());
            String token = issuer.token("ES256", Issuer.claims("ana"));
            assertThat(client(token)).isEqualTo("ana");
            assertThat(ask(token, "192.0.2.1"))
                    .isCompletedWithValueMatching(request -> "pro".equals(request.get(Request.TIER)));
            clock.advance(Micros.HOUR + 20 * Micros.SECOND);
            assertThat(client(token)).isNull();
        }
    }

    @Test
    void keysRotateAtABoundedRateAndABadSetKeepsTheOldOnes() throws Exception {
        try (Issuer issuer = new Issuer()) {
            trust(issuer.identity());
            String old = issuer.token("ES256", Issuer.claims("ana"));
            assertThat(client(old)).isEqualTo("ana");
            issuer.add("ES256", EcJwkGenerator.generateJwk(EllipticCurves.P256));
            String fresh = issuer.token("ES256", Issuer.claims("bo"));
            for (int i = 0; i < 50; i++) {
                assertThat(client(fresh)).isNull();
                clock.advance(100 * Micros.MILLI);
                credentials.poll();
            }
            assertThat(issuer.fetches()).isEqualTo(2);
            assertThat(client(old)).isNull();
            issuer.breakKeys();
            clock.advance(5 * Micros.MINUTE);
            credentials.poll();
            assertThat(issuer.fetches()).isEqualTo(3);
            assertThat(client(fresh)).isEqualTo("bo");
        }
    }

    @Test
    void aFloodOfForgedTokensDelaysAnotherAddressByOneTask() throws Exception {
        try (Issuer issuer = new Issuer()) {
            trust(issuer.identity());
            List<CompletableFuture<Request>> flood = IntStream.range(0, 5_000)
                    .mapToObj(i -> ask("forged" + i, "198.51.100.1"))
                    .toList();
            CompletableFuture<Request> honest = ask(issuer.token("RS256", Issuer.claims("ana")), "192.0.2.1");
            assertThat(tasks).hasSize(1_024);
            tasks.remove().run();
            tasks.remove().run();
            assertThat(honest).isCompletedWithValueMatching(request -> "ana".equals(request.get(Request.CLIENT)));
            assertThat(flood.get(4_999)).isCompletedExceptionally();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"RS256", "ES256", "EdDSA"})
    void keysCanBeInAPemFileFromWindows(String algorithm, @TempDir Path folder) throws Exception {
        try (Issuer issuer = new Issuer()) {
            String base64 = Base64.getMimeEncoder()
                    .encodeToString(issuer.key(algorithm).getPublicKey().getEncoded());
            Path pem = Files.writeString(
                    folder.resolve("key.pem"),
                    "\uFEFF-----BEGIN PUBLIC KEY-----\r\n" + base64 + "\r\n-----END PUBLIC KEY-----\r\n");
            trust("identity: {jwt: {keys: '" + pem + "'}}\n");
            assertThat(client(issuer.token(algorithm, Issuer.claims("ana")))).isEqualTo("ana");
        }
    }
}
