package dev.sluice.rules.override;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.engine.Asking;
import dev.sluice.engine.Limiter;
import dev.sluice.engine.decision.Charges;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.file.CodeRule;
import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.rules.request.Request;
import dev.sluice.store.disk.StateDirectory;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.time.ManualClock;
import dev.sluice.support.time.Micros;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OverridesTest {
    private static final RuleSet RULES = RuleSetReader.parse("""
            headers: {key: X-Api-Key}
            rules:
              - {name: plan, limits: 2/minute, overrides: [{match: {client: acme}, limits: 3/minute}]}
              - {name: slots, match: {api: slow}, algorithm: in-flight, limits: unlimited}
            """);

    @TempDir
    Path folder;

    private final ManualClock clock = new ManualClock(Charges.START);
    private final Limiter limiter =
            new Limiter(RULES, new MemoryStore(clock, 1 << 20), clock, new Limiter.Options(null, 0, 0));
    private final OverriddenRules rules = new OverriddenRules(RULES, limiter::reload, clock);
    private StateDirectory directory;
    private Overrides overrides;

    @BeforeEach
    void open() throws IOException {
        directory = new StateDirectory(folder);
        overrides = new Overrides(rules, null, directory, Runnable::run);
    }

    @AfterEach
    void close() throws IOException {
        directory.close();
    }

    private StoredOverride make(String json) {
        return overrides.make(json.replace('\'', '"').getBytes(UTF_8)).join();
    }

    private long admitted(String attribute, String value, int tries) {
        return IntStream.range(0, tries)
                .filter(i -> limiter.decide(Request.EMPTY.with(attribute, value), Asking.AT_ONCE)
                        .join()
                        .allowed())
                .count();
    }

    @Test
    void anOverrideBeatsTheFileKeepsTheHistoryAndEndsOnTime() {
        assertThat(admitted("client", "acme", 10)).isEqualTo(3);
        make("{'rule': 'plan', 'match': {'client': 'acme'}, 'limits': '5/minute', 'for': '7d'}");
        assertThat(admitted("client", "acme", 10)).isEqualTo(2);
        assertThat(admitted("client", "ana", 10)).isEqualTo(2);
        clock.advance(7 * Micros.DAY - 1);
        rules.dropExpired();
        assertThat(admitted("client", "acme", 4)).isEqualTo(4);
        clock.advance(1);
        rules.dropExpired();
        assertThat(admitted("client", "acme", 1)).isZero();
        assertThat(overrides.standings()).isEmpty();
    }

    @Test
    void theNewestOverrideWinsUntilItIsEnded() {
        make("{'rule': 'plan', 'match': {'client': 'ana'}, 'limits': ['4/minute', '9/hour']}");
        String block = make("{'rule': 'plan', 'match': {'client': 'a*'}, 'limits': '0/s'}")
                .id();
        assertThat(admitted("client", "ana", 10)).isZero();
        assertThat(List.of(overrides.end(block).join(), overrides.end(block).join()))
                .containsExactly(true, false);
        assertThat(admitted("client", "ana", 10)).isEqualTo(4);
        make("{'rule': 'slots', 'match': {}, 'limits': 1}");
        assertThat(admitted("api", "slow", 2)).isEqualTo(1);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            {'rule': 'plan'                                                         | Malformed JSON
            {'rule': 'nope', 'match': {}, 'limits': '1/s'}                          | No rule is named
            {'rule': 'plan', 'limits': '1/s'}                                       | needs "match"
            {'rule': 'plan', 'match': {'client': 'a'}}                              | needs "limits"
            {'rule': 'plan', 'match': {'client': ''}, 'limits': '1/s'}              | needs a value
            {'rule': 'plan', 'match': {'clinet': 'a'}, 'limits': '1/s'}             | did you mean "client"
            {'rule': 'plan', 'match': {'tier': 'pro'}, 'limits': '1/s'}             | nothing sets the tier
            {'rule': 'plan', 'match': {'ip': 'here'}, 'limits': '1/s'}              | not an IP address
            {'rule': 'plan', 'match': {}, 'limits': '1/month'}                      | needs algorithm: fixed-window
            {'rule': 'plan', 'match': {}, 'limits': '1/s', 'for': 'a while'}        | for must be
            {'rule': 'plan', 'match': {}, 'limits': '1/s', 'for': 7}                | for must be
            {'rule': 'plan', 'match': {}, 'limits': '1/s', 'until': 'Monday'}       | Unknown field
            """)
    void aBadOverrideNamesItsCauseAndChangesNothing(String json, String cause) {
        assertThatThrownBy(() -> make(json))
                .cause()
                .isInstanceOf(BadInputException.class)
                .hasMessageContaining(cause);
        assertThat(limiter.rules()).isSameAs(RULES);
        assertThat(folder.resolve("overrides.jsonl")).doesNotExist();
    }

    @Test
    void aCredentialIsMatchedButNeverStored() {
        make("{'rule': 'plan', 'match': {'key': 'sk_live_customer_1234'}, 'limits': '0/s'}");
        assertThat(admitted("key", "sk_live_customer_1234", 1)).isZero();
        assertThat(admitted("key", "sk_live_somebody_1234", 1)).isEqualTo(1);
        assertThat(folder.resolve("overrides.jsonl"))
                .content(UTF_8)
                .contains("…1234")
                .doesNotContain("sk_live");
    }

    @Test
    void anOverrideOutlivesAnEditThatTakesItsRuleAway() {
        make("{'rule': 'plan', 'match': {'client': 'ana'}, 'limits': '0/s'}");
        rules.followFile(CodeRule.BUILT_IN.alone());
        assertThat(overrides.standings().get(0).problem()).contains("No rule is named");
        rules.followFile(RULES);
        assertThat(admitted("client", "ana", 1)).isZero();
    }

    @Test
    void formatOneOpensEvenWithADamagedLineAndANewerOneDoesNot() throws IOException {
        String sample = Files.readString(Path.of("src/test/resources/overrides-format-1.jsonl"));
        assertThat(OverrideList.parse(sample).text()).isEqualTo(sample);
        directory.write("overrides.jsonl", sample + "{\"id\":\"torn");
        overrides = new Overrides(rules, null, directory, Runnable::run);
        assertThat(List.of(admitted("client", "acme", 10), admitted("client", "mallory", 1)))
                .containsExactly(10L, 0L);
        assertThatThrownBy(() -> OverrideList.parse("{\"format\":2}")).hasMessageContaining("newer Sluice");
    }
}
