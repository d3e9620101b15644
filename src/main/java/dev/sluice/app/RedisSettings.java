package dev.sluice.app;

import io.quarkus.arc.Unremovable;
import io.quarkus.redis.client.RedisOptionsCustomizer;
import io.vertx.redis.client.Redis;
import io.vertx.redis.client.RedisClientType;
import io.vertx.redis.client.RedisOptions;
import jakarta.enterprise.inject.Instance;
import jakarta.inject.Singleton;
import java.net.URI;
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
                configured.getEndpoints().stream().allMatch(RedisSettings::isUsable),
                "quarkus.redis.hosts",
                "URIs such as redis://localhost:6379 or rediss://user:password@host:6379/0, with no underscore in a host name");
        options = configured;
    }

    /** Empty if no Redis is configured. */
    Optional<RedisOptions> options() {
        return Optional.ofNullable(options);
    }

    /** The client would meet these mistakes with a stack trace, or only when it connects. */
    private static boolean isUsable(String endpoint) {
        URI uri = URI.create(endpoint);
        boolean numberedDatabase = !endpoint.matches(".*[?&]db=(?!\\d{1,9}(&|$)).*");
        return numberedDatabase
                && (endpoint.startsWith("unix://")
                        || (endpoint.matches("rediss?://.*")
                                && uri.getHost() != null
                                && uri.getPath().matches("(/\\d{0,9})?")));
    }
}
