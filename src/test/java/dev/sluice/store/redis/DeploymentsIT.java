package dev.sluice.store.redis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Certificate;
import dev.sluice.Child;
import dev.sluice.Load;
import dev.sluice.Node;
import dev.sluice.Programs;
import dev.sluice.RedisServer;
import dev.sluice.StartsServers;
import dev.sluice.rules.limit.CounterKey;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Ways in which people really run Redis. Under {@code deny}, any decision that Redis did not make shows as 503. */
@Tag("long")
class DeploymentsIT extends StartsServers {
    private static final String RULES = """
            rules:
              - {name: own, limits: 20/hour, on-store-failure: deny}
              - {name: second, algorithm: token-bucket, limits: 1000/hour, on-store-failure: deny}
              - {name: all, per: global, algorithm: fixed-window, limits: 100000/366d, on-store-failure: deny}
            """;

    private Node node(String... settings) {
        return run(new Node(Stream.concat(Stream.of(Node.rules(RULES), "sluice.store-timeout=20s"), Stream.of(settings))
                .toArray(String[]::new)));
    }

    private static void assertLimitsExactly(Node node) {
        node.sharing();
        Load load = new Load();
        IntStream.range(0, 8).forEach(connection -> load.on(node.port(), 40, 1, i -> "c" + (i + connection) % 8));
        assertThat(load.finish()).withFailMessage(node.child()::output).isEqualTo(Map.of(200, 160L, 429, 160L));
        assertThat(node.child().output()).doesNotContain("WARN");
    }

    private RedisServer oneShard(String... settings) {
        RedisServer redis = run(new RedisServer(Stream.concat(
                                Stream.of("cluster-enabled yes", "cluster-port " + Child.freePort()),
                                Stream.of(settings))
                        .toArray(String[]::new))
                .start());
        redis.call("CLUSTER", "ADDSLOTSRANGE", 0, 16_383);
        Child.eventually(() -> redis.text("CLUSTER", "INFO").contains("cluster_state:ok"));
        return redis;
    }

    @Test
    void aOneShardClusterWorksWithoutBeingDeclaredAndAnUnknownEndpointIsNotGuessed() {
        RedisServer redis = oneShard();
        assertLimitsExactly(node(RedisServer.hosts(redis)));

        redis.call("CONFIG", "SET", "cluster-announce-ip", "127.0.0.1", "cluster-preferred-endpoint-type", "hostname");
        redis.call("FLUSHALL");
        assertThat(redis.call("CLUSTER", "SLOTS")).contains("?");
        assertLimitsExactly(node(RedisServer.hosts(redis), "quarkus.redis.client-type=cluster"));
    }

    @Test
    void aClientUnderTwoRulesKeepsItsCountWhileOnlyOneOfItsKeysHasMigrated() {
        List<RedisServer> cluster = RedisServer.cluster();
        cluster.forEach(this::run);
        Node node = node(RedisServer.hosts(cluster.get(0)), "quarkus.redis.client-type=cluster")
                .sharing();
        assertThat(new Load().on(node.port(), 10, 1, i -> "ana").finish()).containsOnlyKeys(200);
        String pattern = "sluice:1:{" + CounterKey.of("ana") + "}*";
        RedisServer from = cluster.stream()
                .filter(server -> !server.call("KEYS", pattern).isEmpty())
                .findFirst()
                .orElseThrow();
        RedisServer to = cluster.get((cluster.indexOf(from) + 1) % 3);
        String key = from.call("KEYS", pattern).get(0);
        from.migrate(key, to);

        Load load = new Load();
        IntStream.range(0, 4).forEach(i -> load.on(node.port(), 10, 1, n -> "ana"));
        assertThat(load.finish()).isEqualTo(Map.of(200, 10L, 429, 30L));
        assertThat(node.remaining("{'client': 'ana', 'rules': ['second']}")).isBetween(980L, 990L);
    }

    @Test
    void theManualsAclWorksWithAPlusInThePasswordAndAMissingPermissionIsNamedOnce() throws IOException {
        RedisServer redis = run(new RedisServer().start());
        String acl = Files.readString(Path.of("docs/guides/redis.md"))
                .lines()
                .filter(line -> line.startsWith("ACL SETUSER"))
                .findFirst()
                .orElseThrow();
        redis.call((Object[]) acl.replace("PASSWORD", "a+b").split(" ", -1));
        Node node = node("quarkus.redis.hosts=redis://sluice:a+b@127.0.0.1:" + redis.port() + "/2");
        assertLimitsExactly(node);
        assertThat(redis.call("ACL", "LOG")).isEmpty();

        redis.call("ACL", "SETUSER", "sluice", "-hgetall");
        Child.eventually(() -> redis.info("errorstat_NOPERM:count=") > 8);
        assertThat(node.child().output())
                .containsOnlyOnce("the ACL user needs +hgetall")
                .doesNotContain("is back");
    }

    @ParameterizedTest
    @CsvSource({
        // The primary's setting, the Sentinel's, the credentials and the query of the URI, and the password setting.
        "'user app on >one ~* +@all', '', app:one@, ?db=3, ''",
        "'requirepass one', 'requirepass two', :two@, '', one",
        "'user app on >one ~* +@all', 'requirepass two', app:one@, /1, two"
    })
    void sentinelsMayHaveOtherCredentialsThanTheirPrimary(
            String onPrimary, String onSentinel, String credentials, String tail, String password) {
        RedisServer primary =
                run(new RedisServer(onPrimary, onPrimary.startsWith("user") ? "user default off" : "").start());
        RedisServer sentinel = run(
                new RedisServer("sentinel monitor mymaster 127.0.0.1 " + primary.port() + " 1", onSentinel).start());
        assertLimitsExactly(node(
                "quarkus.redis.hosts=redis://" + credentials + "127.0.0.1:" + sentinel.port() + tail,
                "quarkus.redis.client-type=sentinel",
                "quarkus.redis.password=" + password));
    }

    /** Sentinel resolves the name by itself, so it gets the name through a library that replaces the hosts file. */
    @Test
    void aSentinelMayAnnounceANameWithAnUnderscore(@TempDir Path folder) throws IOException {
        Path hosts = Files.writeString(folder.resolve("hosts"), "127.0.0.1 localhost redis_master\n");
        Map<String, String> resolver = Map.of(
                "LD_PRELOAD",
                Programs.library("libnss_wrapper.so", "libnss-wrapper"),
                "NSS_WRAPPER_HOSTS",
                hosts.toString());
        RedisServer primary = run(new RedisServer().start());
        RedisServer sentinel = run(new RedisServer(
                        "sentinel resolve-hostnames yes",
                        "sentinel announce-hostnames yes",
                        "sentinel monitor mymaster redis_master " + primary.port() + " 1")
                .with(resolver)
                .start());
        assertThat(sentinel.call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "mymaster"))
                .contains("redis_master");
        assertLimitsExactly(run(new Node(
                resolver,
                Node.rules(RULES),
                "sluice.store-timeout=20s",
                RedisServer.hosts(sentinel),
                "quarkus.redis.client-type=sentinel")));
    }

    @ParameterizedTest
    @CsvSource({"quarkus.redis.hosts=redis://store.example:6379", "sluice.memcached.hosts=store.example:11211"})
    @Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
    void requestsAreAnsweredWhileTheLookUpOfTheStoreHangs(String store, @TempDir Path folder) throws IOException {
        Path hosts = folder.resolve("hosts");
        assertThat(run(new Child("mkfifo", hosts.toString())).exitCode()).isZero();
        Node node = run(new Node(
                Map.of("HOSTNAME", "node"),
                store,
                "jdk.net.hosts.file=" + hosts,
                "quarkus.vertx.event-loops-pool-size=1"));

        // The pipe opens once a look-up reads it, and that look-up then waits for as long as the pipe stays open.
        run(Files.newOutputStream(hosts));

        assertThat(node.ready().data("ana")).isEqualTo(200);
    }

    @Test
    void aClusterUnderTlsIsReachedByItsAnnouncedNameAndAMismatchIsExplained(@TempDir Path folder) {
        Certificate tls = Certificate.forLocalhost(folder);
        int port = Child.freePort();
        RedisServer redis = oneShard(
                "tls-port " + port,
                "tls-cert-file " + tls.certificate(),
                "tls-key-file " + tls.key(),
                "tls-ca-cert-file " + tls.certificate(),
                "tls-auth-clients no",
                "tls-cluster yes",
                "cluster-announce-ip 127.0.0.1");
        Node node = node(
                        "quarkus.redis.hosts=rediss://localhost:" + port,
                        "quarkus.redis.client-type=cluster",
                        "quarkus.redis.tls-configuration-name=redis",
                        "quarkus.tls.redis.trust-store.pem.certs=" + tls.certificate())
                .ready();
        Child.eventually(
                () -> node.child().output().contains("No subject alternative names matching IP address 127.0.0.1"));
        redis.call("CONFIG", "SET", "cluster-announce-hostname", "localhost");
        Child.eventually(() -> node.data("ana") == 200);
    }

    @Test
    void theServersNameIsCheckedUnlessThatIsTurnedOff(@TempDir Path folder) {
        Certificate tls = Certificate.forLocalhost(folder);
        int port = Child.freePort();
        run(new RedisServer(
                        "tls-port " + port,
                        "tls-cert-file " + tls.certificate(),
                        "tls-key-file " + tls.key(),
                        "tls-auth-clients no")
                .start());
        String wrongName = "quarkus.redis.hosts=rediss://127.0.0.1:" + port;
        String named = "quarkus.redis.tls-configuration-name=redis";
        String trust = "quarkus.tls.redis.trust-store.pem.certs=" + tls.certificate();
        for (Node node : List.of(
                node(wrongName, named, trust),
                node(
                        wrongName,
                        "quarkus.redis.tls.trust-certificate-pem=true",
                        "quarkus.redis.tls.trust-certificate-pem.certs=" + tls.certificate()))) {
            assertThat(node.ready().data("ana")).isEqualTo(503);
            Child.eventually(() -> node.child().output().contains("No subject alternative names matching IP address"));
        }
        for (Node node : List.of(
                node("quarkus.redis.hosts=rediss://localhost:" + port, named, trust),
                node(wrongName, named, trust, "quarkus.tls.redis.hostname-verification-algorithm=NONE"))) {
            node.ready();
            Child.eventually(() -> node.data("ana") == 200);
        }
    }
}
