package dev.sluice.store.redis.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.store.redis.Keys;
import dev.sluice.util.Resources;
import java.util.HexFormat;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A Lua script, and the name by which Redis knows it. */
public record Script(String source, String sha1) {
    public static Script of(String source) {
        return new Script(source, HexFormat.of().formatHex(Keys.digest("SHA-1").digest(source.getBytes(UTF_8))));
    }

    /** The one script that reads and writes counters. */
    public static Script decide() {
        return of(Stream.of("prelude", "leases", "log", "steady", "buckets", "periods", "decide")
                .map(Script::text)
                .collect(Collectors.joining()));
    }

    public static String text(String name) {
        return Resources.text("/redis/" + name + ".lua");
    }
}
