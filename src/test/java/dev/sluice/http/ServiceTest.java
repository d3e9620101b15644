package dev.sluice.http;

import static io.restassured.RestAssured.given;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.Wire;
import dev.sluice.engine.Limiter;
import dev.sluice.rules.file.CodeRule;
import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.rules.limit.QuotaCalendar;
import dev.sluice.support.time.Micros;
import io.restassured.RestAssured;
import io.restassured.response.ValidatableResponse;
import jakarta.inject.Inject;
import org.junit.jupiter.api.BeforeEach;

/**
 * A test of the running service on the replaced clock, which starts each test at a fresh day with the built-in rule.
 */
public abstract class ServiceTest {
    @Inject
    protected TestClock clock;

    @Inject
    protected Limiter limiter;

    protected long epoch;

    @BeforeEach
    void startAfresh() {
        epoch = QuotaCalendar.DEFAULT.period(Micros.DAY, clock.nowMicros()).endMicros() + Micros.DAY;
        clock.advanceTo(epoch);
        limiter.reload(CodeRule.BUILT_IN.alone());
    }

    protected void rules(String yaml) {
        limiter.reload(RuleSetReader.parse(yaml));
    }

    protected void at(double seconds) {
        clock.advanceTo(epoch + Math.round(seconds * Micros.SECOND));
    }

    protected static ValidatableResponse data(String client) {
        return given().header("X-Client-Id", client).get("/data").then();
    }

    protected static ValidatableResponse check(String json) {
        return given().body(json.getBytes(UTF_8)).post("/v1/check").then();
    }

    protected static Wire.Answer raw(String target, String... headers) {
        return Wire.get(RestAssured.port, target, headers);
    }
}
