package dev.sluice.http;

import static org.assertj.core.api.Assertions.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.equalTo;
import static org.hamcrest.Matchers.nullValue;

import dev.sluice.Programs;
import dev.sluice.Wire;
import io.quarkus.test.junit.QuarkusTest;
import io.restassured.RestAssured;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@QuarkusTest
class CheckTest extends ServiceTest {
    @Test
    void answers200EitherWayOnTheCountersOfData() {
        data("42");
        check("{\"client\": 42, \"cost\": 2}")
                .statusCode(200)
                .header("RateLimit", "\"default\";a=0;w=10")
                .body(
                        equalTo(
                                "{\"allowed\":true,\"retryAfterMs\":0,\"limits\":[{\"rule\":\"default\",\"limit\":3,\"windowMs\":10000,\"remaining\":0,\"resetMs\":10000,\"used\":3}]}"));
        at(8.8);
        check("{\"client\": \"42\"}")
                .statusCode(200)
                .header("Retry-After", "2")
                .body(
                        equalTo(
                                "{\"allowed\":false,\"refusedBy\":\"default\",\"status\":429,\"message\":\"Too many requests\",\"retryAfterMs\":1200,\"limits\":[{\"rule\":\"default\",\"limit\":3,\"windowMs\":10000,\"remaining\":0,\"resetMs\":1200,\"used\":3}]}"));
    }

    @Test
    void theFourModes() {
        check("{\"mode\": \"peek\", \"cost\": 3}")
                .body("allowed", equalTo(true))
                .body("limits[0].remaining", equalTo(3));
        check("{\"cost\": 4}")
                .body("allowed", equalTo(false))
                .body("retryAfterMs", nullValue())
                .header("Retry-After", nullValue());
        check("{\"mode\": \"force\", \"cost\": 5}").body("allowed", equalTo(true));
        check("{\"mode\": \"peek\"}").body("retryAfterMs", equalTo(10_000));
        check("{\"mode\": \"refund\", \"cost\": 3}").body("limits[0].remaining", equalTo(1));
        check("").body("limits[0].remaining", equalTo(0));
    }

    @Test
    void attributesComeFromTheBodyAlone() {
        rules(
                "rules: [{name: t, match: {tenant: acme}, limits: 1/m}, {name: local, match: {ip: 127.0.0.1}, limits: 0/s}, {name: all, limits: 9/m}]");
        check("{\"attributes\": {\"tenant\": \"acme\"}, \"client\": null}")
                .body("limits.rule", equalTo(List.of("t", "all")));
        check("{\"attributes\": {\"tenant\": \"acme\"}, \"rules\": [\"all\"]}").body("allowed", equalTo(true));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {"clinet": "a"}                               | Unknown field
            {"cost": -1}                                  | cost must be
            {"cost": 1.5}                                 | cost must be
            {"cost": "1"}                                 | cost must be
            {"cost": 1000000001}                          | cost must be
            {"mode": "take"}                              | mode must be one of
            {"client": true}                              | must be text
            {"client": "a", "client": "b"}                | repeated
            {"api": "a", "attributes": {"api": "b"}}      | given twice
            {"attributes": {"a": {}}}                     | must be text
            {"ip": "example.com"}                         | not an IP address
            {"rules": ["nope"]}                           | No rule is named
            {"rules": []}                                 | at least one
            [1]                                           | a JSON object
            {} {}                                         | nothing after
            {"client":                                    | Malformed JSON
            """)
    void aBadCallIs400AndChargesNothing(String body, String cause) {
        rules("rules: [{name: all, per: global, limits: 1/m}]");
        check(body).statusCode(400).body("error", containsString(cause));
        check("{}").body("allowed", equalTo(true));
    }

    @Test
    void aBodyOver64KibIs413() {
        check("{\"attributes\": {\"" + "x".repeat(300) + "\": 1}}")
                .statusCode(400)
                .body("error", containsString("256 bytes"));
        check("{}" + " ".repeat(65_534)).statusCode(200);
        check("{}" + " ".repeat(65_535)).statusCode(413).body("error", containsString("64 KiB"));
        check("{}").body("limits[0].remaining", equalTo(1));
    }

    @ParameterizedTest
    @ValueSource(strings = {"/v1/check", "//v1/./check", "/x/../v1/%63heck"})
    void otherPeersAreDenied(String target) {
        try (Wire wire = new Wire(RestAssured.port, Programs.otherLoopback(2))) {
            Wire.Answer answer = wire.send(Wire.request("POST", target, "X-Forwarded-For: 127.0.0.1"))
                    .read();
            assertThat(answer.status()).isEqualTo(403);
            assertThat(answer.body()).contains("sluice.callers");
        }
    }
}
