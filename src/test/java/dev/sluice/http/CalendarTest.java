package dev.sluice.http;

import static io.restassured.RestAssured.given;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.equalTo;

import dev.sluice.support.time.Micros;
import io.quarkus.test.junit.QuarkusTest;
import io.restassured.response.ValidatableResponse;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import org.junit.jupiter.api.Test;

@QuarkusTest
class CalendarTest extends ServiceTest {
    private static final String RULES = """
            attributes: [billing_day, zone]
            rules:
              - name: %s
                algorithm: fixed-window
                limits: 2/month
                cost: reported
                resets: {zone: asia/shanghai, day: {from: billing_day}}
                overrides:
                  - {match: {client: roaming}, resets: {zone: {from: zone}}}
            """;

    private ZonedDateTime nextStart(String zone, int day) {
        ZonedDateTime now = Instant.ofEpochMilli(clock.nowMicros() / 1_000).atZone(ZoneId.of(zone));
        LocalDate date = now.toLocalDate().withDayOfMonth(day);
        return date.plusMonths(now.getDayOfMonth() < day ? 0 : 1).atStartOfDay(now.getZone());
    }

    private static ValidatableResponse call(String client, String attributes, int cost) {
        return check("{'client': '%s', 'cost': %d, 'attributes': {%s}}"
                .formatted(client, cost, attributes)
                .replace('\'', '"'));
    }

    @Test
    void headersAndAnswersGiveTheResetOfTheClientsOwnCalendar() {
        rules(RULES.formatted("quota"));
        ZonedDateTime reset = nextStart("Asia/Shanghai", 15);
        long seconds = reset.toEpochSecond() - clock.nowMicros() / Micros.SECOND;
        call("ana", "'billing_day': 15", 2)
                .body("limits[0].periodEnd", equalTo(reset.toInstant().toString()));
        call("ana", "'billing_day': 15", 1)
                .header("Retry-After", Long.toString(seconds))
                .header(
                        "RateLimit-Policy",
                        "\"quota\";q=2;w="
                                + Duration.between(reset.minusMonths(1), reset).toSeconds());
        call("ana", "'billing_day': " + reset.minusSeconds(seconds).getDayOfMonth(), 1)
                .body("allowed", equalTo(false));
        call("ben", "", 1)
                .body(
                        "limits[0].periodEnd",
                        equalTo(nextStart("Asia/Shanghai", 1).toInstant().toString()));
        call("roaming", "'billing_day': 3, 'zone': 'America/New_York'", 1)
                .body(
                        "limits[0].periodEnd",
                        equalTo(nextStart("America/New_York", 3).toInstant().toString()));
        call("ana", "'billing_day': 32", 1).statusCode(400).body("error", containsString("day of the month"));
    }

    @Test
    void aCostThatIsSettledLaterOpensThePeriodOfItsOwnCalendar() {
        rules(RULES.formatted("settled"));
        String permit = call("ana", "'billing_day': 20", 0).extract().path("permit");
        given().body("{\"permit\": \"" + permit + "\", \"cost\": 5}")
                .post("/v1/settle")
                .then()
                .body("settled", equalTo(true));
        call("ana", "'billing_day': 20", 0)
                .body("allowed", equalTo(false))
                .body(
                        "limits[0].periodEnd",
                        equalTo(nextStart("Asia/Shanghai", 20).toInstant().toString()));
    }

    @Test
    void mistakesInResetsNameTheirCause() {
        assertThatThrownBy(() -> rules("""
                rules:
                  - {name: a, limits: 1/day, resets: {zone: UTC}}
                  - {name: b, algorithm: fixed-window, limits: 1/month, resets: {zone: Mars/Olympus, day: 0}}
                """))
                .hasMessageContainingAll(
                        ":2: resets needs algorithm: fixed-window",
                        ":3: \"Mars/Olympus\" is not an IANA",
                        "from 1 to 31");
    }
}
