package dev.sluice.app;

import dev.sluice.store.redis.RedisBackend;
import io.quarkus.arc.Unremovable;
import io.quarkus.redis.client.RedisOptionsCustomizer;
import io.vertx.redis.client.Redis;
import io.vertx.redis.client.RedisClientType;
import io.vertx.redis.client.RedisOptions;
import jakarta.enterprise.inject.Instance;
import jakarta.inject.Singleton;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Catches the options that Quarkus builds from {@code quarkus.redis.*}: hosts, password, TLS and the rest. */
@Singleton
@Unremovable
class RedisSettings implements RedisOptionsCustomizer {
    private volatile @Nullable RedisOptions options;

    /** Quarkus builds the options only for an application that asks for its client. */
    RedisSettings(Instance<Redis> client) {}

    @Override
    public void customize(String clientName, RedisOptions configured) {
        Setting.require(
                configured.getType() != RedisClientType.REPLICATION,
                "quarkus.redis.client-type",
                "standalone, sentinel or cluster");
        Setting.require(
                configured.getEndpoints().stream().allMatch(RedisBackend::isUsable),
                "quarkus.redis.hosts",
                RedisBackend.USABLE);
        options = configured;
    }

    /** Empty if no Redis is configured. */
    Optional<RedisOptions> options() {
        return Optional.ofNullable(options);
    }
}
