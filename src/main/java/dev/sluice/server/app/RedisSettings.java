package dev.sluice.server.app;

import dev.sluice.store.redis.RedisBackend;
import io.quarkus.arc.Unremovable;
import io.quarkus.redis.client.RedisOptionsCustomizer;
import io.vertx.core.net.NetClientOptions;
import io.vertx.redis.client.Redis;
import io.vertx.redis.client.RedisClientType;
import io.vertx.redis.client.RedisOptions;
import jakarta.enterprise.inject.Instance;
import jakarta.inject.Singleton;
import java.util.Optional;
import org.eclipse.microprofile.config.Config;
import org.eclipse.microprofile.config.ConfigProvider;
import org.jspecify.annotations.Nullable;

/** Captures the options that Quarkus builds from {@code quarkus.redis.*}: hosts, password, TLS and the rest. */
@Singleton
@Unremovable
class RedisSettings implements RedisOptionsCustomizer {
    private volatile @Nullable RedisOptions options;

    /** Injects the unused client, because Quarkus builds the options only if some bean asks for it. */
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
        NetClientOptions connection = configured.getNetClientOptions();
        connection.setHostnameVerificationAlgorithm(connection.isTrustAll() || skipsTheNameCheck() ? "" : "HTTPS");
        options = configured;
    }

    /** Whether the user has turned off TLS hostname verification. Unlike Quarkus, Sluice verifies by default. */
    private static boolean skipsTheNameCheck() {
        Config config = ConfigProvider.getConfig();
        String prefix = config.getOptionalValue("quarkus.redis.tls-configuration-name", String.class)
                .map(name -> "quarkus.tls." + name)
                .orElse("quarkus.redis.tls");
        return config.getOptionalValue(prefix + ".hostname-verification-algorithm", String.class)
                .filter("NONE"::equalsIgnoreCase)
                .isPresent();
    }

    /** Empty if no Redis is configured. */
    Optional<RedisOptions> options() {
        return Optional.ofNullable(options);
    }
}
