package dev.sluice.server.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.docs.Manual;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ExplainTest {
    private record Result(int code, String out, String err) {}

    @TempDir
    Path folder;

    private static Result run(String... arguments) {
        StringWriter out = new StringWriter();
        StringWriter err = new StringWriter();
        int code = Commands.run(List.of(), new PrintWriter(out), new PrintWriter(err), arguments);
        return new Result(code, out.toString(), err.toString());
    }

    private String file(String rules) throws IOException {
        return Files.writeString(folder.resolve("rules.yaml"), rules).toString();
    }

    @Test
    void theManualsCommandPrintsWhatThePageShows() {
        Path page = Path.of("docs/guides/explain.md");
        Result result =
                run(Manual.find(page, "(?m)^sluice (explain .*)$").get(0).split(" ", -1));
        assertThat(result)
                .isEqualTo(
                        new Result(0, Manual.find(page, "(?s)```text\n(.*?)```").get(0), ""));
    }

    @Test
    void theFirstFailedConditionIsNamedAndACredentialIsNotShown() throws IOException {
        String rules = file("""
                headers: {key: X-Api-Key}
                rules:
                  - {name: login, match: {path: /login, method: POST}, limits: 5/15m}
                  - {name: one-key, match: {key: another-secret}, limits: 1/s}
                  - {name: keys, per: key, limits: 0/s, status: 403}
                """);
        Result text =
                run("explain", "--rules", rules, "-X", "PUT", "-H", "x-api-key: a-long-secret-1234", "/LOGIN?a=b");
        assertThat(text.out())
                .contains(
                        "login: does not match, because the request's method is \"PUT\"",
                        "counter: key …1234",
                        "Refused by keys with 403: Forbidden")
                .doesNotContain("secret");
        assertThat(text.err()).contains("The proxy would ignore X-Api-Key unless a trusted proxy sent it");
        JsonObject json =
                new JsonObject(run("explain", "--json", "--rules", rules, "/").out());
        assertThat(json.getString("refusedBy")).isEqualTo("keys");
        assertThat(json.getJsonArray("rules").getJsonObject(0).getString("failed"))
                .isEqualTo("path");
        assertThat(run("explain", "--rules", rules, "--ip", "here", "/"))
                .isEqualTo(new Result(1, "", "ip is not an IP address\n"));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "login",
                "login-django",
                "login-spring",
                "login-passport",
                "login-wordpress",
                "saas-plans",
                "llm-tokens"
            })
    void theExamplesPassTheirTests(String example) {
        Result result = run("validate", "docs/examples/" + example + ".yaml");
        assertThat(result.out()).withFailMessage(result::err).containsPattern("[3-9] tests pass");
        assertThat(result.code()).isZero();
    }

    @Test
    void aWrongTestIsNamedByItsLineAndExplained() throws IOException {
        String rules = file("""
                rules: [{name: login, match: {path: /login}, limits: 5/15m}]
                tests:
                  - {request: {path: /login}, meets: login, admits: 5}
                  - {request: {path: /signin}, meets: [login]}
                  - {request: {path: /login, cost: 2}, admits: 3}
                  - {request: {path: /login}, admits: 4}
                """);
        Result result = run("validate", rules);
        assertThat(result.code()).isEqualTo(1);
        assertThat(result.err())
                .doesNotContain(":3:")
                .containsSubsequence(
                        rules + ":4: the request meets [], not [login]",
                        "login: does not match, because the request's path is \"/signin\"",
                        ":5: 2 such requests are admitted, not 3",
                        "Refused by login",
                        ":6: more than 4 such requests are admitted");
    }

    @Test
    void anOverrideIsNamedEvenIfOnlyOneReadingOfThePathMeetsIt() throws IOException {
        String rules =
                file("rules: [{name: r, limits: 9/minute, overrides: [{match: {path: /export}, limits: 1/minute}]}]");
        assertThat(run("explain", "--rules", rules, "/EXPORT").out())
                .contains("the override for path /export sets the limits");
    }

    @Test
    void aRefusalThatCountsTowardsABanSaysSo() throws IOException {
        String rules = file(
                "rules: [{name: probe, match: {path: /.env}, limits: 0/s}, {name: ban, limits: 1/hour, count-when: {refused-by: probe}}]");
        assertThat(run("explain", "--rules", rules, "/.env").out()).contains("this refusal counts towards the ban");
        assertThat(run("explain", "--rules", rules, "/").out()).doesNotContain("towards");
    }
}
