package dev.sluice.http.vertx;

import dev.sluice.http.Headers;
import io.netty.util.AsciiString;
import io.vertx.core.MultiMap;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Vert.x's headers, as the shared code reads them. */
public record VertxHeaders(MultiMap map) implements Headers {
    private record Name(String text, AsciiString ascii) {}

    /** The names that were asked for lately, in the form that Netty finds fastest. Each entry is immutable, so threads may race. */
    private static final @Nullable Name[] NAMES = new Name[256];

    private static AsciiString ascii(String name) {
        int place = name.hashCode() & (NAMES.length - 1);
        Name known = NAMES[place];
        if (known == null || !known.text().equals(name)) {
            known = new Name(name, new AsciiString(name).toLowerCase());
            NAMES[place] = known;
        }
        return known.ascii();
    }

    @Override
    public List<String> getAll(String name) {
        return map.getAll(ascii(name));
    }

    @Override
    public @Nullable String get(String name) {
        return map.get(ascii(name));
    }
}
