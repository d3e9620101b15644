package dev.sluice.rules;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.rules.file.RuleSetReader;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OutcomesTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            count-when: {status: 401}                             | 401 |                                 | false
            count-when: {status: 401}                             | 200 |                                 | true
            count-when: [{status: 401}, {location: "*?error"}]    | 302 | Location: /login?error          | false
            count-when: [{status: 401}, {location: "*?error"}]    | 302 | Location: /                     | true
            count-when: [{status: 401}, {location: "*?error"}]    | 302 |                                 | false
            count-when: {status: 3xx, location: "*?error"}        | 200 |                                 | true
            count-unless: {status: 2xx}                           | 204 |                                 | true
            count-unless: {status: 3xx, sets-cookie: "id*"}       | 302 | Set-Cookie: id7=a; SameSite=Lax | true
            count-unless: {status: 3xx, sets-cookie: "id*"}       | 200 | Set-Cookie: id7=a               | false
            count-unless: {status: 3xx, sets-cookie: "id*"}       | 302 |                                 | false
            count-unless: {sets-cookie: id}                       | 302 | Set-Cookie: other=id            | false
            count-unless: {sets-cookie: id}                       | 302 | Set-Cookie: id=""               | false
            count-unless: {sets-cookie: id}                       | 302 | Set-Cookie: id=x; Max-Age=0     | false
            count-unless: {sets-cookie: id}                       | 302 | Set-Cookie: id=x; expires=Thu, 01 Jan 1970 00:00:01 GMT | false
            count-unless: {sets-cookie: id}                       | 302 | Set-Cookie: id                  | false
            """)
    void aChargeComesBackOnlyIfTheResponseSurelySaysSo(String key, int status, String header, boolean forgiven) {
        Metering metering = RuleSetReader.parse("rules: [{name: r, limits: 1/s, " + key + "}]")
                .rule("r")
                .metering();
        Response response = header == null
                ? Response.of(status)
                : new Response(
                        status,
                        name -> header.startsWith(name) ? List.of(header.substring(name.length() + 2)) : List.of());

        assertThat(metering.forgives(response)).isEqualTo(forgiven);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            count-unless: {}                                       | count-unless needs "status"
            count-unless: []                                       | count-unless needs "status"
            count-unless: {refused-by: r}                          | unknown key "refused-by"
            count-when: {status: 401}, count-unless: {status: 200} | either count-when or count-unless
            """)
    void aMistakeIsNamed(String key, String cause) {
        assertThatThrownBy(() -> RuleSetReader.parse("rules: [{name: r, limits: 1/s, " + key + "}]"))
                .hasMessageContaining(cause);
    }
}
