package dev.sluice.http;

import static io.restassured.RestAssured.given;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.equalTo;
import static org.hamcrest.Matchers.nullValue;

import dev.sluice.Wire;
import io.quarkus.test.junit.QuarkusTest;
import io.restassured.RestAssured;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@QuarkusTest
class DataTest extends ServiceTest {
    private void admitted(String client, double seconds) {
        at(seconds);
        data(client)
                .statusCode(200)
                .header("Retry-After", nullValue())
                .body(equalTo("{\"client\":\"" + client + "\",\"ok\":true}"));
    }

    private void refused(String client, double seconds, String retryAfter) {
        at(seconds);
        data(client)
                .statusCode(429)
                .contentType("application/json")
                .header("Retry-After", retryAfter)
                .body(equalTo("{\"error\":\"Too many requests\"}"));
    }

    @Test
    void threeInAnyTenSeconds() {
        admitted("ana", 1000);
        admitted("ana", 1005);
        admitted("ana", 1009);
        refused("ana", 1009, "1");
        admitted("ben", 1009);
        admitted("ana", 1010);
        refused("ana", 1012.5, "3");
        admitted("ana", 1015);
    }

    @Test
    void twoInAMinute() {
        rules("rules: [{name: default, limits: 2/60s}]");
        admitted("ana", 100);
        admitted("ana", 130);
        refused("ana", 150, "10");
    }

    @Test
    void headersSayWhereTheClientStands() {
        data("ana")
                .header("RateLimit-Policy", "\"default\";q=3;w=10")
                .header("RateLimit", "\"default\";a=2;w=10")
                .header("Cache-Control", "no-store");
        at(2.5);
        data("ana").header("RateLimit", "\"default\";a=1;w=8");
        data("ana");
        data("ana")
                .header("RateLimit", "\"default\";a=0;w=8")
                .header("Retry-After", "8")
                .header("Cache-Control", "no-store");
    }

    @Test
    void headersListEveryEnforcedLimitAndNameTheTightest() {
        rules("""
                rules:
                  - {name: search, limits: [60/minute, 2/hour]}
                  - {name: 'a "é"', limits: 100/250ms}
                  - {name: trial, limits: 1/s, shadow: true}
                """);
        data("ana")
                .header(
                        "RateLimit-Policy",
                        "\"search-1m\";q=60;w=60, \"search-1h\";q=2;w=3600, \"a \\\"%C3%A9\\\"\";q=100")
                .header("RateLimit", "\"search-1h\";a=1;w=3600");
    }

    @Test
    void aRuleCanBlockWithItsOwnStatusAndMessage() {
        rules(
                "rules: [{name: ban, limits: 0/s, status: 403, message: 'No \"way\"', match: {path: /data, host: [localhost, 127.0.0.1]}}]");
        data("ana").statusCode(403).header("Retry-After", nullValue()).body("error", equalTo("No \"way\""));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "/data/",
                "//data",
                "/%64ata;x",
                "/data//..",
                "/data/;/..",
                "/x%2Fy/../data",
                "/x#/../data",
                "a_b://h/data",
                "x?y://h/data",
                "/data/%2e/"
            })
    void noSpellingReachesTheResourcePastItsRule(String target) {
        rules("rules: [{name: ban, limits: 0/s, match: {path: /data}}]");
        assertThat(raw(target).status()).isIn(429, 404, 400);
    }

    @Test
    void noRoomIsA503() {
        rules("rules: [{name: capped, limits: 1/s, max-counters: 1}]");
        data("ana").statusCode(200);
        data("ben")
                .statusCode(503)
                .header("Retry-After", "1")
                .header("RateLimit", nullValue())
                .body("error", containsString("no room"));
        data("ana").statusCode(429);
    }

    @Test
    void withoutANameTheAddressCountsAndNoNameCanShareIt() {
        for (String blank : List.of("X-Forwarded-For: 203.0.113.7", "X-Client-Id:", "X-Client-Id:   ")) {
            assertThat(raw("/data", blank).body()).isEqualTo("{\"client\":\"127.0.0.1\",\"ok\":true}");
        }
        assertThat(raw("/data").status()).isEqualTo(429);
        data("127.0.0.1").statusCode(200);
    }

    @Test
    void aNameIsUtf8OfAtMost256Bytes() {
        String e = new String("é".getBytes(UTF_8), ISO_8859_1);
        assertThat(raw("/data", "X-Client-Id: " + e.repeat(128)).body()).contains("é".repeat(128));
        assertThat(raw("/data", "X-Client-Id: a", "X-Client-Id: a").status()).isEqualTo(200);
        assertThat(Stream.of(
                        raw("/data", "X-Client-Id: a" + e.repeat(128)),
                        raw("/data", "X-Client-Id: é"),
                        raw("/data", "X-Client-Id: a", "X-Client-Id: b")))
                .extracting(answer -> answer.status() + answer.body())
                .containsExactly(
                        "400{\"error\":\"The client's name is longer than 256 bytes\"}",
                        "400{\"error\":\"X-Client-Id is not UTF-8\"}",
                        "400{\"error\":\"X-Client-Id is sent twice with different values\"}");
    }

    @Test
    void theHeadersTableSuppliesAttributes() {
        rules("{headers: {client: none, tenant: X-Tenant}, rules: [{name: r, per: tenant, limits: 1/m}]}");
        assertThat(raw("/data", "X-Client-Id: ana", "X-Tenant: a").body()).contains("127.0.0.1");
        assertThat(raw("/data", "X-Tenant: a").status()).isEqualTo(429);
        assertThat(raw("/data", "X-Tenant: b").status()).isEqualTo(200);
    }

    @ParameterizedTest
    @CsvSource({
        "GET,/nowhere,404",
        "POST,/data,405",
        "GET,/v1/check,405",
        "GET,/v1/nowhere,404",
        "GET,/q/nowhere,404",
        "GET,/%zz,400",
        "GET,/v1/%,400"
    })
    void everyErrorIsJson(String method, String target, int status) {
        try (Wire wire = new Wire(RestAssured.port)) {
            Wire.Answer answer = wire.send(Wire.request(method, target)).read();
            assertThat(answer.status()).isEqualTo(status);
            assertThat(answer.headers().get("content-type")).startsWith("application/json");
            assertThat(new JsonObject(answer.body()).fieldNames()).containsExactly("error");
        }
    }

    @Test
    void probesAreNeverLimited() {
        rules("rules: [{name: block, limits: 0/s}]");
        Stream.of("live", "ready", "started")
                .forEach(probe -> given().get("/q/health/" + probe).then().statusCode(200));
    }

    @Test
    void theWholeRequestStaysOnTheEventLoop() {
        clock.readers.clear();
        data("ana").statusCode(200);
        assertThat(clock.readers)
                .anyMatch(thread -> thread.contains("eventloop"))
                .noneMatch(thread -> thread.contains("executor"));
    }

    @Test
    void aCredentialOfAnyLengthIsOneClientInAnyCaseOfItsSchemeAndIsNotShown() {
        rules("{headers: {client: Authorization}, rules: [{name: r, limits: 1/m}]}");
        String token = "x".repeat(896) + "tail";
        assertThat(raw("/data", "Authorization: Bearer " + token).body())
                .isEqualTo("{\"client\":\"…tail\",\"ok\":true}");
        assertThat(raw("/data", "Authorization: bEARER  " + token).status()).isEqualTo(429);
    }

    @Test
    void aQueryParameterIsAnAttributeUnlessItIsAmbiguous() {
        rules("rules: [{name: r, per: query.key, limits: 1r/m}]");
        assertThat(Stream.of("key=a+b", "x&%6bey=a%20b&key=a+b", "key=c", "key=c&key=d")
                        .map(query -> raw("/data?" + query).status()))
                .containsExactly(200, 429, 200, 400);
    }

    @Test
    void noNameAppearsTwiceInThePolicy() {
        rules(
                "rules: [{name: api, limits: 1/m}, {name: API, limits: 2/m}, {name: search, limits: [3/m, 4/h]}, {name: search-1m, limits: 5/m}]");
        data("ana")
                .header(
                        "RateLimit-Policy",
                        "\"api\";q=1;w=60, \"API-2\";q=2;w=60, \"search-1m\";q=3;w=60, \"search-1h\";q=4;w=3600, \"search-1m-2\";q=5;w=60");
    }
}
