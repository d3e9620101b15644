package dev.sluice.server.grpc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.UInt64Value;
import com.google.protobuf.UnknownFieldSet;
import com.google.protobuf.util.JsonFormat;
import dev.sluice.Node;
import dev.sluice.RedisServer;
import io.envoyproxy.envoy.config.bootstrap.v3.Bootstrap;
import io.envoyproxy.envoy.config.core.v3.HeaderValue;
import io.envoyproxy.envoy.extensions.common.ratelimit.v3.RateLimitDescriptor;
import io.envoyproxy.envoy.extensions.filters.http.ratelimit.v3.RateLimit;
import io.envoyproxy.envoy.extensions.filters.http.router.v3.Router;
import io.envoyproxy.envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager;
import io.envoyproxy.envoy.extensions.upstreams.http.v3.HttpProtocolOptions;
import io.envoyproxy.envoy.service.ratelimit.v3.RateLimitRequest;
import io.envoyproxy.envoy.service.ratelimit.v3.RateLimitResponse;
import io.envoyproxy.envoy.service.ratelimit.v3.RateLimitServiceGrpc;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.yaml.snakeyaml.Yaml;

/** Envoy's own generated client against the packaged program. */
class EnvoyIT {
    private static final String RULES = """
            rules:
              - {name: own, match: {client: "*"}, limits: 5/hour}
              - {name: address, match: {domain: api, ip: "*"}, per: ip, limits: 8/day}
              - {name: tiny, match: {api: tiny}, limits: 1/hour, max-counters: 1}
            """;

    private Node node;
    private ManagedChannel channel;

    private void start(String... settings) {
        node = new Node(settings).ready();
        channel = ManagedChannelBuilder.forAddress("127.0.0.1", node.port())
                .usePlaintext()
                .build();
    }

    @AfterEach
    void stop() {
        if (node != null) {
            channel.shutdownNow();
            node.close();
        }
    }

    private static RateLimitDescriptor.Builder descriptor(String... keysAndValues) {
        RateLimitDescriptor.Builder descriptor = RateLimitDescriptor.newBuilder();
        for (int i = 0; i < keysAndValues.length; i += 2) {
            descriptor.addEntriesBuilder().setKey(keysAndValues[i]).setValue(keysAndValues[i + 1]);
        }
        return descriptor;
    }

    private static RateLimitDescriptor.Builder ana() {
        return descriptor("client", "ana");
    }

    private static RateLimitDescriptor.Builder address() {
        return descriptor("remote_address", "203.0.113.7");
    }

    private RateLimitResponse call(int hits, RateLimitDescriptor.Builder... descriptors) {
        RateLimitRequest.Builder request =
                RateLimitRequest.newBuilder().setDomain("api").setHitsAddend(hits);
        Stream.of(descriptors).forEach(request::addDescriptors);
        return RateLimitServiceGrpc.newBlockingStub(channel)
                .withDeadlineAfter(30, TimeUnit.SECONDS)
                .shouldRateLimit(request.build());
    }

    private static String summary(RateLimitResponse response) {
        return response.getOverallCode() + ": "
                + response.getStatusesList().stream()
                        .map(status -> status.getCode() + " " + status.getLimitRemaining())
                        .collect(Collectors.joining(", "));
    }

    @Test
    void descriptorsAreDecidedTogetherWithCostsPeeksAndRefunds() {
        start(Node.rules(RULES));
        RateLimitResponse first = call(0, ana(), address(), descriptor("other", "x"));
        assertThat(summary(first)).isEqualTo("OK: OK 4, OK 7, OK 0");
        assertThat(first.getStatuses(1).getCurrentLimit().getRequestsPerUnit()).isEqualTo(8);
        assertThat(first.getStatuses(1).getCurrentLimit().getUnit()).isEqualTo(RateLimitResponse.RateLimit.Unit.DAY);
        assertThat(first.getStatuses(1).getDurationUntilReset().getSeconds()).isEqualTo(86_400);
        assertThat(first.getStatuses(2).hasCurrentLimit()).isFalse();
        assertThat(first.getResponseHeadersToAddList())
                .extracting(HeaderValue::getKey)
                .containsExactly("RateLimit-Policy", "RateLimit");

        assertThat(summary(call(2, ana(), descriptor("client", "ana", "path", "/x"))))
                .as("one counter, once")
                .isEqualTo("OK: OK 2, OK 2");
        assertThat(summary(call(1, ana().setHitsAddend(UInt64Value.of(2)), address())))
                .isEqualTo("OK: OK 0, OK 6");

        RateLimitResponse refused = call(1, address(), ana());
        assertThat(summary(refused)).isEqualTo("OVER_LIMIT: OK 6, OVER_LIMIT 0");
        assertThat(refused.getRawBody().toStringUtf8()).isEqualTo("{\"error\":\"Too many requests\"}");
        assertThat(refused.getResponseHeadersToAddList())
                .extracting(HeaderValue::getKey)
                .contains("Retry-After", "RateLimit");
        assertThat(node.data("ana")).isEqualTo(429);

        UInt64Value peek = UInt64Value.of(0);
        assertThat(summary(call(1, address().setHitsAddend(peek)))).isEqualTo("OK: OK 6");
        assertThat(summary(call(1, address(), ana().setHitsAddend(peek)))).isEqualTo("OVER_LIMIT: OK 6, OVER_LIMIT 0");

        // is_negative_hits is newer than this client, so it is set by its number.
        UnknownFieldSet negative = UnknownFieldSet.newBuilder()
                .addField(4, UnknownFieldSet.Field.newBuilder().addVarint(1).build())
                .build();
        assertThat(summary(call(3, ana().setUnknownFields(negative)))).isEqualTo("OK: OK 3");
    }

    /** An access log sends every call through the router. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void faultsAreErrorsNotLimits(boolean accessLog) {
        start(Node.rules(RULES), "quarkus.http.access-log.enabled=" + accessLog);
        assertThatThrownBy(() -> call(1, descriptor("remote_address", "nowhere")))
                .hasMessageStartingWith("INVALID_ARGUMENT");
        assertThatThrownBy(() -> call(-1, ana())).hasMessageStartingWith("INVALID_ARGUMENT");
        assertThat(summary(call(1, descriptor("api", "tiny", "client", "a")))).startsWith("OK");
        assertThatThrownBy(() -> call(1, descriptor("api", "tiny", "client", "b")))
                .hasMessageStartingWith("UNAVAILABLE");
        assertThat(node.child().output()).doesNotContain("\tat ");
    }

    @Test
    void aPeerOutsideTheCallersIsDenied() {
        start("sluice.callers=192.0.2.0/24");
        assertThatThrownBy(() -> call(1, ana()))
                .hasMessageStartingWith("PERMISSION_DENIED")
                .hasMessageContaining("sluice.callers");
    }

    @Test
    void theShippedConfigurationFitsEnvoysSchema() throws IOException {
        Map<String, Object> yaml = new Yaml().load(Files.readString(Path.of("src/main/gateways/envoy.yaml")));
        JsonFormat.TypeRegistry types = JsonFormat.TypeRegistry.newBuilder()
                .add(List.of(
                        HttpConnectionManager.getDescriptor(),
                        RateLimit.getDescriptor(),
                        Router.getDescriptor(),
                        HttpProtocolOptions.getDescriptor()))
                .build();
        Bootstrap.Builder bootstrap = Bootstrap.newBuilder();
        JsonFormat.parser().usingTypeRegistry(types).merge(new JsonObject(yaml).encode(), bootstrap);
        HttpConnectionManager manager = bootstrap
                .getStaticResources()
                .getListeners(0)
                .getFilterChains(0)
                .getFilters(0)
                .getTypedConfig()
                .unpack(HttpConnectionManager.class);
        assertThat(manager.getHttpFilters(0)
                        .getTypedConfig()
                        .unpack(RateLimit.class)
                        .getFailureModeDeny())
                .isTrue();
    }

    @Test
    void cancellingCallsFailsNoOtherCall() {
        try (RedisServer redis = new RedisServer().start()) {
            start(
                    RedisServer.hosts(redis),
                    "sluice.store-timeout=20s",
                    Node.rules("rules: [{name: r, limits: 1000000/s}]"));
            var stub = RateLimitServiceGrpc.newFutureStub(channel);
            RateLimitRequest request =
                    RateLimitRequest.newBuilder().addDescriptors(ana()).build();
            SplittableRandom random = new SplittableRandom(1);
            long cancelled = 0;
            for (int round = 0; round < 40; round++) {
                call(1, ana());
                redis.call("CLIENT", "PAUSE", 60);
                var calls = Stream.generate(() -> stub.shouldRateLimit(request))
                        .limit(60)
                        .toList();
                // The answer to a call without descriptors needs no Redis, and shows that the others have arrived.
                call(1);
                cancelled += calls.stream()
                        .filter(call -> random.nextInt(3) == 0 && call.cancel(true))
                        .count();
                assertThat(calls)
                        .filteredOn(call -> !call.isCancelled())
                        .allSatisfy(call -> assertThat(call).succeedsWithin(Duration.ofSeconds(30)));
            }
            assertThat(cancelled).isPositive();
            assertThat(node.child().output()).doesNotContain("ERROR");
        }
    }

    @Test
    void aDescriptorWithoutAnAddressDoesNotMeetARuleByAddress() {
        start(
                Node.rules(
                        "rules: [{name: r, per: remote_address, limits: 2/minute}, {name: block, match: {path: /no}, limits: 0/s}]"),
                "sluice.trusted-proxies=10.0.0.1");
        assertThat(IntStream.range(1, 5)
                        .mapToObj(
                                i -> call(1, descriptor("remote_address", "192.0.2." + i), descriptor("PATH", "/yes")))
                        .map(EnvoyIT::summary))
                .containsOnly("OK: OK 1, OK 0");
        assertThat(summary(call(1, descriptor("PATH", "/no")))).startsWith("OVER_LIMIT");
        RateLimitResponse two =
                call(1, descriptor("remote_address", "10.0.0.1", "x-forwarded-for", "192.0.2.1,10.0.0.1"), address());
        assertThat(summary(two)).isEqualTo("OK: OK 0, OK 1");
        assertThat(two.getResponseHeadersToAdd(0).getValue()).isEqualTo("\"r\";q=2;w=60");
    }

    @Test
    void aMessageMayBeCompressedButNotHuge() {
        start(Node.rules(RULES));
        var stub = RateLimitServiceGrpc.newBlockingStub(channel).withDeadlineAfter(30, TimeUnit.SECONDS);
        RateLimitRequest huge =
                RateLimitRequest.newBuilder().setDomain("x".repeat(70_000)).build();
        assertThatThrownBy(() -> stub.shouldRateLimit(huge)).hasMessageStartingWith("RESOURCE_EXHAUSTED");
        assertThatThrownBy(() -> stub.withCompression("gzip").shouldRateLimit(huge))
                .hasMessageContaining("larger than 64 KiB");
        assertThat(summary(stub.withCompression("gzip")
                        .shouldRateLimit(RateLimitRequest.newBuilder()
                                .addDescriptors(ana())
                                .build())))
                .isEqualTo("OK: OK 4");
    }
}
