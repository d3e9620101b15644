package dev.sluice.store.redis.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.support.io.Hashes;
import java.util.HexFormat;

/** A Lua script, and the name by which Redis knows it. */
public record Script(String source, String sha1) {
    public static Script of(String source) {
        return new Script(
                source, HexFormat.of().formatHex(Hashes.digest("SHA-1").digest(source.getBytes(UTF_8))));
    }
}
