package dev.sluice.rules.identity;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.sluice.fuzz.Fuzzer;
import dev.sluice.http.Headers;
import dev.sluice.http.RequestHead;
import dev.sluice.http.RequestReader;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.file.InvalidRulesException;
import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.rules.request.AddressRanges;
import dev.sluice.rules.request.Request;
import dev.sluice.rules.request.TrustedProxies;
import dev.sluice.support.io.Hashes;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.ManualClock;
import dev.sluice.support.time.Micros;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jose4j.jwk.RsaJsonWebKey;
import org.jose4j.jwk.RsaJwkGenerator;
import org.jose4j.jws.JsonWebSignature;

/**
 * A credential names a client only if a plain reading of it does. An input that starts with a brace is the claims of a genuine token,
 * one that starts with a hyphen is a file of API keys, and any other is an {@code Authorization} header.
 */
public final class CredentialsFuzzer implements Fuzzer {
    private static final String KEY = "a-long-random-key";
    private static final String HASH = HexFormat.of().formatHex(Hashes.sha256(KEY.getBytes(UTF_8)));
    private static final Instant NOW = Instant.parse("2027-03-01T00:00:00Z");
    private static final String ENDS_TODAY = "- {client: ana, sha256: " + HASH + ", expires: 2027-03-01}";
    private static final Pattern PLAIN_KEY =
            Pattern.compile("- \\{client: (\\w+), sha256: " + HASH + ", expires: (\\d{4}-\\d\\d-\\d\\d)}");
    private static final ObjectMapper MAPPER = new ObjectMapper();

    private final Clock clock = new ManualClock(Micros.of(NOW));
    private final Credentials credentials = new Credentials(Runnable::run, Runnable::run, clock);
    private final RequestReader reader =
            new RequestReader(new TrustedProxies(new AddressRanges(List.of())), credentials);
    private final RsaJsonWebKey signer = assertDoesNotThrow(() -> RsaJwkGenerator.generateJwk(2048));
    private final Path keysFile = file("");
    private final RuleSet withTokens = RuleSetReader.parse("{identity: {jwt: {keys: '" + file(signer.toJson())
            + "', issuer: [one, two], audience: api}}, rules: [{name: r, per: basic.user, limits: 1/s}]}");

    public CredentialsFuzzer() {
        credentials.follow(withTokens);
    }

    private static Path file(String text) {
        Path file = assertDoesNotThrow(() -> Files.writeString(Files.createTempFile("sluice-fuzz", ""), text));
        file.toFile().deleteOnExit();
        return file;
    }

    @Override
    public List<String> seeds() {
        return List.of(
                "Basic YW5hOnNlY3JldA==",
                "basic  w6k6Og",
                "Bearer eyJhbGciOiJub25lIn0.eyJzdWIiOiJhbmEiLCJpc3MiOiJvbmUiLCJhdWQiOiJhcGkifQ.",
                "{\"sub\": \"ana\", \"iss\": \"one\", \"aud\": \"api\"}",
                "{\"sub\": 7, \"iss\": \"two\", \"aud\": [\"a\", \"api\"], \"exp\": 1.9e9, \"nbf\": 1700000000}",
                "{\"sub\": \"ana\", \"iss\": [\"one\"], \"client_id\": \"api\", \"exp\": 1700000000}",
                ENDS_TODAY,
                "- {client: ana, sha256: " + HASH + ", expires: 2027-02-28}",
                "- client: ana\n  sha256: " + HASH
                        + "\n  expires: 2027-03-01 10:00+02:00\n  tier: pro\n- {client: bo, valid-until: 1, sha256: "
                        + "0".repeat(64) + "}");
    }

    /** A few bytes can cost a signature, or the reading of a rules file. */
    @Override
    public long nanosPerByte() {
        return 20_000;
    }

    @Override
    public void accept(byte[] input) {
        String text = new String(input, UTF_8);
        if (text.startsWith("{")) {
            checkClaims(text);
        } else if (text.startsWith("-")) {
            checkKeysFile(text);
        } else {
            checkHeader(new String(input, ISO_8859_1));
        }
    }

    private void checkHeader(String header) {
        Headers headers = name -> name.equalsIgnoreCase("Authorization") ? List.of(header) : List.of();
        try {
            String user = reader.direct(new RequestHead("GET", "/", null, headers, null), withTokens)
                    .get(Request.BASIC_USER);
            if (user != null) {
                String pair = new String(
                        Base64.getMimeDecoder()
                                .decode(header.strip().substring(6).replace("=", "")),
                        UTF_8);
                assertThat(pair.split(":", 2)).hasSize(2).startsWith(user);
            }
            assertThat(client(credentials, withTokens, header))
                    .as("The client of a token that nobody signed")
                    .isNull();
        } catch (BadInputException refused) {
            assertThat(refused.getMessage()).isNotBlank();
        }
        String name = "a" + header.replaceAll("[\\p{Cc}:]", "");
        String written = "Basic " + Base64.getEncoder().encodeToString((name + ":" + header).getBytes(UTF_8));
        RequestHead head = new RequestHead(
                "GET", "/", null, any -> any.equals("Authorization") ? List.of(written) : List.of(), null);
        assertThat(reader.direct(head, withTokens).get(Request.BASIC_USER)).isEqualTo(name);
    }

    private void checkClaims(String text) {
        JsonNode claims;
        try {
            claims = MAPPER.readTree(text);
        } catch (JsonProcessingException notJson) {
            // Only the issuer can sign claims, and it writes JSON.
            return;
        }
        JsonWebSignature token = new JsonWebSignature();
        token.setAlgorithmHeaderValue("RS256");
        token.setKey(signer.getPrivateKey());
        token.setPayload(claims.toString());
        String client = client(credentials, withTokens, "Bearer " + assertDoesNotThrow(token::getCompactSerialization));

        JsonNode audience = claims.hasNonNull("aud") ? claims.path("aud") : claims.path("client_id");
        boolean valid = List.of("one", "two").contains(claims.path("iss").asText())
                && (audience.isArray() ? audience.valueStream() : Stream.of(audience))
                        .anyMatch(one -> one.asText().equals("api"))
                && seconds(claims, "exp", Double.MAX_VALUE) > NOW.getEpochSecond()
                && seconds(claims, "nbf", 0) <= NOW.getEpochSecond() + 30;
        if (!valid) {
            assertThat(client).isNull();
        } else if (claims.path("sub").isTextual() && (client != null || claims.size() == 3)) {
            // Half of a surrogate pair does not survive being signed as UTF-8.
            String subject = new String(claims.path("sub").textValue().getBytes(UTF_8), UTF_8);
            assertThat(client).isEqualTo(subject.isBlank() ? null : subject);
        }
    }

    /** A time that is not a number passes no comparison. */
    private static double seconds(JsonNode claims, String name, double ifAbsent) {
        if (!claims.hasNonNull(name)) {
            return ifAbsent;
        }
        return claims.get(name).isNumber() ? claims.get(name).doubleValue() : Double.NaN;
    }

    private void checkKeysFile(String text) {
        assertDoesNotThrow(() -> Files.writeString(keysFile, text));
        try (Credentials ofKeys = new Credentials(Runnable::run, Runnable::run, clock)) {
            RuleSet rules = RuleSetReader.parse(
                    "{identity: {api-keys: {header: Authorization, file: '" + keysFile
                            + "'}}, tiers: [{name: pro, match: {client: bo}}], rules: [{name: r, match: {tier: pro}, limits: 1/s}]}");
            ofKeys.follow(rules);
            // The fuzzer can learn the hash of a fixed key, but no file holds a hash that depends on its own text.
            assertThat(client(ofKeys, rules, "Bearer " + HexFormat.of().formatHex(Hashes.sha256(text.getBytes(UTF_8)))))
                    .isNull();
            String client = client(ofKeys, rules, "Bearer " + KEY);
            Matcher plain = PLAIN_KEY.matcher(text);
            if (plain.matches()) {
                assertThat(client).isEqualTo(plain.group(2).compareTo("2027-03-01") < 0 ? null : plain.group(1));
            }
        } catch (InvalidRulesException refused) {
            assertThat(text)
                    .as("A valid file, refused with %s", refused.mistakes())
                    .isNotEqualTo(ENDS_TODAY);
            assertThat(refused.mistakes()).isNotEmpty().allMatch(mistake -> mistake.matches(".+:\\d+: .+"));
        }
    }

    private static String client(Credentials verifier, RuleSet rules, String authorization) {
        return verifier.identify(Request.EMPTY, rules, header -> authorization)
                .join()
                .get(Request.CLIENT);
    }
}
