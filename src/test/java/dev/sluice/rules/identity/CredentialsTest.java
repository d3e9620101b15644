package dev.sluice.rules.identity;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Certificate;
import dev.sluice.Child;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.rules.request.Request;
import dev.sluice.support.time.ManualClock;
import dev.sluice.support.time.Micros;
import io.vertx.core.json.JsonObject;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyFactory;
import java.security.PrivateKey;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.ArrayDeque;
import java.util.Base64;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.jose4j.jwk.EcJwkGenerator;
import org.jose4j.jwk.PublicJsonWebKey;
import org.jose4j.keys.EllipticCurves;
import org.jose4j.keys.X509Util;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class CredentialsTest {
    private final ManualClock clock = new ManualClock(System.currentTimeMillis() * Micros.MILLI);
    private final Deque<Runnable> tasks = new ArrayDeque<>();
    private final Credentials credentials = new Credentials(tasks::add, tasks::add, clock);
    private RuleSet rules;

    @AfterEach
    void stop() {
        credentials.close();
    }

    private void trust(String yaml) {
        rules = RuleSetReader.parse(yaml.contains("rules:") ? yaml : yaml + "rules: [{name: a, limits: 1/s}]");
        credentials.follow(rules);
    }

    private CompletableFuture<Request> ask(String token, String ip) {
        return credentials.identify(Request.EMPTY.with(Request.IP, ip), rules, header -> "bearer " + token);
    }

    private void work() {
        while (!tasks.isEmpty()) {
            tasks.remove().run();
        }
    }

    private Request identified(String token) {
        CompletableFuture<Request> request = ask(token, "192.0.2.1");
        work();
        return request.join();
    }

    private @Nullable String client(String token) {
        return identified(token).get(Request.CLIENT);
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
            assertThat(client(fresh)).isEqualTo("bo");
            for (int i = 0; i < 49; i++) {
                assertThat(client(old)).isNull();
                clock.advance(100 * Micros.MILLI);
                credentials.poll();
            }
            work();
            assertThat(issuer.fetches()).isEqualTo(2);

            issuer.breakKeys(true);
            clock.advance(5 * Micros.MINUTE);
            credentials.poll();
            work();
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
            trust("identity: {jwt: {keys: '" + pem + "', audience: api}}\n");
            assertThat(client(issuer.token(algorithm, Issuer.claims("ana")))).isEqualTo("ana");
        }
    }

    @Test
    void aTokenWaitsOneSecondForAFetch() throws Exception {
        try (Issuer issuer = new Issuer()) {
            trust(issuer.identity());
            issuer.add("ES256", EcJwkGenerator.generateJwk(EllipticCurves.P256));
            CompletableFuture<Request> request = ask(issuer.token("ES256", Issuer.claims("bo")), "192.0.2.1");
            tasks.remove().run();
            clock.advance(Micros.SECOND - 1);
            assertThat(request).isNotDone();
            clock.advance(1);
            assertThat(request.getNow(Request.EMPTY).get(Request.TOKEN_REJECTED))
                    .isEqualTo("unknown_key");
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            audience: api        | {'aud': ['other', 'api']}            |
            audience: [web, api] | {'aud': 'api'}                       |
            audience: api        | {'client_id': 'api'}                 |
            audience: '*'        | {'aud': 'other'}                     |
            audience: '*'        | {}                                   |
            claims: {}           | {}                                   |
            claims: {}           | {'aud': 'other'}                     | audience
            claims: {}           | {'client_id': 'other'}               | audience
            audience: api        | {}                                   | audience
            audience: api        | {'aud': 'other', 'client_id': 'api'} | audience
            audience: '*'        | {'iss': 'other'}                     | issuer
            audience: '*'        | {'exp': 1}                           | expired
            audience: '*'        | {'exp': 'never'}                     | malformed
            audience: '*'        | {'nbf': 99999999999}                 | not_yet_valid
            audience: '*'        | {'sub': null}                        | no_client
            """)
    void aTokenIsAcceptedOrRejectedForAReason(String setting, String claims, @Nullable String reason) throws Exception {
        try (Issuer issuer = new Issuer()) {
            trust(issuer.identity().replaceFirst("audience.*", setting + "}}"));
            JsonObject all =
                    new JsonObject().put("iss", "me").put("sub", 42).mergeIn(new JsonObject(claims.replace('\'', '"')));
            Request request = identified(issuer.token("ES256", all));
            assertThat(request.get(Request.TOKEN_REJECTED)).isEqualTo(reason);
            assertThat(request.get(Request.CLIENT)).isEqualTo(reason == null ? "42" : null);
        }
    }

    @ParameterizedTest
    @CsvSource({"pro, pro", "staff pro, pro", "pro gold, gold", "staff Trial-7 pro, Trial-7", "staff other, staff"})
    void ofAListTheValueCountsThatTheRulesNameFirst(String roles, String tier) throws Exception {
        try (Issuer issuer = new Issuer()) {
            trust(issuer.identity().replace("org.plan", "roles") + """
                    ignore-case: [tier]
                    rules:
                      - name: a
                        match: {tier: "*"}
                        limits: 1/s
                        overrides:
                          - {match: {tier: [gold, trial-*]}, limits: 3/s}
                    tiers: [{name: pro, match: {tier: pro}}]
                    """);
            String token = issuer.token("ES256", Issuer.claims("ana").put("roles", List.of(roles.split(" ", -1))));
            assertThat(identified(token).get(Request.TIER)).isEqualTo(tier);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"one JWK", "RSA PUBLIC KEY", "certificates by id"})
    void keysCanHaveOtherForms(String form, @TempDir Path folder) throws Exception {
        Certificate files = Certificate.forLocalhost(folder);
        String certificate = Files.readString(Path.of(files.certificate()));
        PrivateKey key = KeyFactory.getInstance("RSA")
                .generatePrivate(new PKCS8EncodedKeySpec(Base64.getMimeDecoder()
                        .decode(Files.readString(Path.of(files.key())).replaceAll("-----.*", ""))));
        Path file = folder.resolve("keys");
        switch (form) {
            case "one JWK" ->
                Files.writeString(
                        file,
                        PublicJsonWebKey.Factory.newPublicJwk(new X509Util()
                                        .fromBase64Der(certificate.replaceAll("-----.*|\\s", ""))
                                        .getPublicKey())
                                .toJson());
            case "certificates by id" ->
                Files.writeString(file, new JsonObject().put("k1", certificate).encode());
            default ->
                assertThat(new Child("openssl", "rsa", "-in", files.key(), "-RSAPublicKey_out", "-out", file.toString())
                                .exitCode())
                        .isZero();
        }
        trust("identity: {jwt: {keys: '" + file + "', audience: api}}\n");
        assertThat(client(Issuer.sign("RS256", "k1", key, Issuer.claims("ana"))))
                .isEqualTo("ana");
    }
}
