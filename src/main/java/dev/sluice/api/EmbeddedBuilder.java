package dev.sluice.api;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.engine.Limiter;
import dev.sluice.http.LimitHeaders;
import dev.sluice.node.Engine;
import dev.sluice.node.Storage;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.file.CodeRule;
import dev.sluice.rules.file.InvalidRulesException;
import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.store.disk.StateDirectory;
import dev.sluice.store.redis.RedisLink;
import dev.sluice.store.shared.Fleet;
import dev.sluice.store.shared.Namespace;
import dev.sluice.store.shared.SharedBackend;
import dev.sluice.support.io.Heap;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import dev.sluice.support.time.Clock;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Builds a limiter that decides in this process. Give it rules in one of the three ways. The rest is optional. */
public final class EmbeddedBuilder {
    private static final int MAX_WAITERS = 10_000;

    /** In a native image this is a constant, which keeps the builder from looking for a client that is not there. */
    private static final boolean HAS_REDIS_CLIENT =
            EmbeddedBuilder.class.getResource("/io/vertx/redis/client/Redis.class") != null;

    private @Nullable List<String> limits;
    private @Nullable String name;
    private @Nullable String counters;
    private @Nullable String rules;
    private @Nullable Path rulesFile;
    private @Nullable TestClock testClock;
    private @Nullable Path stateDirectory;
    private @Nullable String region;
    private @Nullable Function<Clock, RedisLink> redis;
    private Namespace namespace = Namespace.DEFAULT;
    private List<String> dialects = LimitHeaders.USUAL_DIALECTS;
    private Duration storeTimeout = Duration.ofMillis(250);
    private long maxBytes = Heap.usableBytes() / 8;

    EmbeddedBuilder() {}

    /** One rule that gives each client these limits. If one of them has a {@code burst}, they are token buckets. */
    public EmbeddedBuilder limits(String... limits) {
        this.limits = List.of(limits);
        rules = null;
        rulesFile = null;
        return this;
    }

    /**
     * Names the rule that {@link #limits} makes, which is otherwise {@code default}. Redis needs a name, because all limiters
     * with the same name share their counters there.
     */
    public EmbeddedBuilder name(String name) {
        this.name = requireNonNull(name, "name");
        return this;
    }

    /** The rule of an application without a file, whose counters have this name. */
    void builtInRule(String countersName) {
        limits = CodeRule.BUILT_IN.limits();
        name = CodeRule.BUILT_IN.name();
        counters = countersName;
    }

    /** The text of a rules file. */
    public EmbeddedBuilder rules(String yaml) {
        rules = requireNonNull(yaml, "yaml");
        limits = null;
        rulesFile = null;
        return this;
    }

    /** A rules file. Edits take effect within two seconds, and a bad edit is logged and ignored. */
    public EmbeddedBuilder rulesFile(Path file) {
        rulesFile = requireNonNull(file, "file");
        limits = null;
        rules = null;
        return this;
    }

    /**
     * Shares the counters with every limiter and server that has the same rules and the same Redis, such as {@code
     * redis://localhost:6379}. This and the next two methods need the dependency {@code io.vertx:vertx-redis-client}.
     */
    public EmbeddedBuilder redis(String uri) {
        return redis("STANDALONE", "", List.of(uri));
    }

    /** The same for a Redis Cluster, given one or more of its nodes. */
    public EmbeddedBuilder redisCluster(String... uris) {
        return redis("CLUSTER", "", List.of(uris));
    }

    /** The same for the primary that these Sentinels know by this name. */
    public EmbeddedBuilder redisSentinel(String name, String... uris) {
        return redis("SENTINEL", name, List.of(uris));
    }

    private EmbeddedBuilder redis(String type, String primary, List<String> uris) {
        if (!HAS_REDIS_CLIENT) {
            throw new IllegalStateException("To use Redis, add the dependency io.vertx:vertx-redis-client");
        }
        redis = clock -> new RedisLink(type, primary, uris, namespace, storeTimeout, clock);
        return this;
    }

    /** Keeps this limiter's counters and overrides apart from those of other deployments in the same Redis, as {@code sluice.namespace} does. */
    public EmbeddedBuilder namespace(String name) {
        namespace = new Namespace(name);
        return this;
    }

    /** How long a call to Redis may take before the rules follow their {@code on-store-failure}. The default is 250 ms. */
    public EmbeddedBuilder storeTimeout(Duration timeout) {
        storeTimeout = RemoteBuilder.checkedTimeout(timeout);
        return this;
    }

    /** Saves the counters in this folder, so that they outlast a restart. By default they end with the limiter. */
    public EmbeddedBuilder stateDirectory(Path folder) {
        stateDirectory = folder;
        return this;
    }

    /** The memory that counters may hold. The default is an eighth of the heap. */
    public EmbeddedBuilder maxMemoryBytes(long bytes) {
        if (bytes < 1_024) {
            throw new IllegalArgumentException("The memory for counters must be at least 1024 bytes");
        }
        maxBytes = bytes;
        return this;
    }

    /** The {@code region} attribute of every call. */
    public EmbeddedBuilder region(String name) {
        region = name;
        return this;
    }

    /** The dialects of {@link Permit#headers}: {@code draft-12}, which is the default, {@code draft-11}, {@code legacy} or {@code none}. */
    public EmbeddedBuilder headers(String... dialects) {
        this.dialects = List.of(dialects);
        return this;
    }

    /** Replaces the real clock. Redis goes on using its own. */
    public EmbeddedBuilder clock(TestClock clock) {
        testClock = clock;
        return this;
    }

    /**
     * Starts the limiter.
     *
     * @throws IllegalArgumentException if the rules have mistakes, or the state directory cannot be used
     * @throws IllegalStateException if there are no rules, or if {@link #limits} on Redis have no {@link #name}
     */
    public RateLimiter build() {
        if (limits == null && rules == null && rulesFile == null) {
            throw new IllegalStateException("Give the limiter its rules first, with limits, rules or rulesFile");
        } else if (limits == null && name != null) {
            throw new IllegalStateException("A name goes only with limits, because rules have names of their own");
        } else if (limits != null && redis != null && name == null) {
            throw new IllegalStateException(
                    "Limits on Redis need a name, such as name(\"sms\"), because limiters with the same name share their counters."
                            + " To keep the counters of version 0.2.0, use name(\"default\")");
        }
        LimiterThreads threads = LimiterThreads.acquire();
        Clock clock = testClock == null ? threads.clock : testClock.clock;
        Runnable release = threads::release;
        try {
            LimitHeaders headers = headers(dialects, clock);
            RedisLink link = redis == null ? null : redis.apply(clock);
            if (link != null) {
                release = () -> {
                    link.close();
                    threads.release();
                };
            }
            Engine engine = engine(link == null ? null : link.backend(), clock);
            engine.start(threads.sweeper);
            return new EmbeddedLimiter(engine, headers, threads.callbacks, release);
        } catch (IllegalArgumentException e) {
            release.run();
            throw e;
        } catch (IOException | InvalidRulesException e) {
            release.run();
            throw new IllegalArgumentException(
                    e instanceof IOException io ? stateDirectory + " cannot be used: " + Words.of(io) : e.getMessage(),
                    e);
        }
    }

    static LimitHeaders headers(List<String> dialects, Clock clock) {
        try {
            return new LimitHeaders(dialects, clock, LimitHeaders.Ascii.STRINGS);
        } catch (BadInputException e) {
            throw new IllegalArgumentException(
                    "Of the dialects in sluice.headers or headers(...), " + e.getMessage(), e);
        }
    }

    private RuleSet fixedRules() {
        if (limits == null) {
            return rules == null ? CodeRule.BUILT_IN.alone() : RuleSetReader.parse(rules);
        }
        String rule = requireNonNullElse(name, CodeRule.BUILT_IN.name());
        return new CodeRule(rule, requireNonNullElse(counters, rule), limits).alone();
    }

    private Engine engine(@Nullable SharedBackend backend, Clock clock) throws IOException {
        RuleSet fixed = fixedRules();
        StateDirectory directory = stateDirectory == null
                ? null
                : new StateDirectory(backend == null ? stateDirectory : namespace.folderIn(stateDirectory));
        try {
            return new Engine(
                    rulesFile,
                    fixed,
                    new Storage(maxBytes, new Fleet.Self(1, region, null), backend, directory),
                    new Limiter.Options(region, 0, MAX_WAITERS),
                    clock);
        } catch (RuntimeException e) {
            if (directory != null) {
                directory.close();
            }
            throw e;
        }
    }
}
