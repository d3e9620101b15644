package dev.sluice.server.app;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.node.Storage;
import dev.sluice.server.transport.EventLoops;
import dev.sluice.store.disk.StateDirectory;
import dev.sluice.store.memcached.MemcachedBackend;
import dev.sluice.store.redis.RedisBackend;
import dev.sluice.store.shared.Fleet;
import dev.sluice.store.shared.Namespace;
import dev.sluice.store.shared.SharedBackend;
import dev.sluice.support.io.Heap;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import dev.sluice.support.time.Clock;
import io.quarkus.runtime.configuration.MemorySize;
import io.vertx.core.Vertx;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/** Works out from the settings where the counters go. */
record StorageSettings(Settings settings, RedisSettings redis, Vertx vertx, int port) {
    private static final Logger LOG = Logger.getLogger("dev.sluice");

    Storage open(Clock clock) {
        long heap = Runtime.getRuntime().maxMemory();
        long maxBytes = settings.maxMemory().map(MemorySize::asLongValue).orElse(Heap.usableBytes() / 2);
        Double share = settings.share().orElse(null);
        Setting.require(
                maxBytes >= 1024 && maxBytes < heap,
                "sluice.max-memory",
                "from 1K to less than the maximum heap, which is " + (heap >> 20) + "M");
        Setting.require(share == null || (share > 0 && share <= 1), "sluice.share", "above 0 and at most 1");
        Setting.require(
                settings.weight() >= 0.001 && settings.weight() <= 1e6, "sluice.weight", "from 0.001 to 1000000");
        Setting.require(settings.storeTimeout().toMillis() >= 1, "sluice.store-timeout", "at least 1ms");
        SharedBackend backend = backend(clock);
        return new Storage(
                maxBytes,
                new Fleet.Self(settings.weight(), settings.region().orElse(null), share),
                backend,
                directory(backend == null ? Namespace.DEFAULT : namespace()));
    }

    private Namespace namespace() {
        return Setting.checked(
                "sluice.namespace",
                () -> new Namespace(settings.namespace().orElse("").strip()));
    }

    private @Nullable SharedBackend backend(Clock clock) {
        List<String> hosts = settings.memcachedHosts().orElse(null);
        if (hosts != null) {
            Setting.require(
                    redis.options().isEmpty(),
                    "sluice.memcached.hosts",
                    "left out when quarkus.redis.hosts is set, because the counters can have only one store");
            return Setting.checked(
                    "sluice.memcached.hosts",
                    () -> new MemcachedBackend(
                            hosts, namespace(), EventLoops.next(vertx), settings.storeTimeout(), clock));
        }
        return redis.options()
                .map(options -> new RedisBackend(
                        vertx, options, namespace(), settings.storeTimeout(), settings.weight(), clock))
                .orElse(null);
    }

    private @Nullable StateDirectory directory(Namespace namespace) {
        Optional<String> setting = settings.stateDir();
        if (setting.filter("none"::equalsIgnoreCase).isPresent()) {
            return null;
        }
        Path path = namespace.folderIn(setting.map(Path::of).orElseGet(this::defaultPath));
        return Setting.checked("sluice.state-dir", () -> {
            try {
                return new StateDirectory(path);
            } catch (IOException e) {
                String cause = Words.printable(path.toString()) + " cannot be used: " + Words.of(e);
                if (setting.isPresent()) {
                    throw new BadInputException(cause);
                }
                LOG.warning(cause + ". Counters will end with this process, unless you set sluice.state-dir");
                return null;
            }
        });
    }

    /** The XDG specification says to ignore a path that is not absolute. */
    private Path defaultPath() {
        Path xdg = Path.of(requireNonNullElse(System.getenv("XDG_STATE_HOME"), ""));
        String home = requireNonNullElse(System.getenv("HOME"), System.getProperty("user.home"));
        return (xdg.isAbsolute() ? xdg : Path.of(home, ".local", "state"))
                .resolve("sluice")
                .resolve(Integer.toString(port));
    }
}
