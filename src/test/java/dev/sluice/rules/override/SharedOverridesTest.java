package dev.sluice.rules.override;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.RedisServer;
import dev.sluice.engine.decision.Charges;
import dev.sluice.rules.file.CodeRule;
import dev.sluice.store.redis.RedisBackend;
import dev.sluice.store.shared.Namespace;
import dev.sluice.store.shared.SharedValues;
import dev.sluice.support.time.ManualClock;
import dev.sluice.support.time.Micros;
import io.vertx.core.Vertx;
import io.vertx.redis.client.RedisOptions;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Nodes that share their overrides through Redis, and that synchronize only when the test says so. */
class SharedOverridesTest {
    @AutoClose
    private final RedisServer redis = new RedisServer().start();

    private final Vertx vertx = Vertx.vertx();
    private final SharedValues values = connect();

    private SharedValues connect() {
        RedisBackend backend = new RedisBackend(
                vertx,
                new RedisOptions().setConnectionString(redis.uri()),
                Namespace.DEFAULT,
                Duration.ofSeconds(30),
                1,
                new ManualClock(Charges.START));
        backend.start().join();
        return backend.values();
    }

    @AfterEach
    void disconnect() {
        vertx.close().toCompletionStage().toCompletableFuture().join();
    }

    private Overrides nodeAt(long micros) throws IOException {
        OverriddenRules rules = new OverriddenRules(CodeRule.BUILT_IN.alone(), next -> {}, new ManualClock(micros));
        return new Overrides(rules, values, null, Runnable::run);
    }

    private static StoredOverride block(Overrides node, String more) {
        String json = "{'rule': 'default', 'match': {}, 'limits': '0/s'" + more + "}";
        return node.make(json.replace('\'', '"').getBytes(UTF_8)).join();
    }

    @Test
    void aNodeWhoseClockIsAheadNeitherOutranksNorLengthensALaterOverride() throws IOException {
        Overrides ahead = nodeAt(Charges.START + Micros.DAY);
        Overrides right = nodeAt(Charges.START);
        StoredOverride first = block(ahead, "");
        StoredOverride second = block(right, ", 'for': '30m'");

        assertThat(right.standings()).map(OverriddenRules.Standing::override).containsExactly(second, first);
        assertThat(Micros.of(second.expiresAt())).isEqualTo(Charges.START + 30 * Micros.MINUTE);
    }

    @Test
    void aNodeThatMissedThousandsOfEndingsBringsNothingBack() throws IOException {
        Overrides stale = nodeAt(Charges.START);
        Instant later = block(stale, "").createdAt().plusSeconds(60);
        Map<String, Instant> endings =
                IntStream.range(0, 5_000).boxed().collect(Collectors.toMap(i -> "id" + i, i -> later));
        values.replace(
                        "overrides",
                        values.read("overrides", SharedValues.Value.ABSENT).join(),
                        new OverrideList(Map.of(), endings).text())
                .join();

        stale.synchronize();
        assertThat(stale.standings()).isEmpty();
    }
}
