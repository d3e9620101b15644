package dev.sluice.http.vertx;

import dev.sluice.http.Headers;
import io.vertx.core.MultiMap;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Vert.x's headers, as the shared code reads them. */
public record VertxHeaders(MultiMap map) implements Headers {
    @Override
    public List<String> getAll(String name) {
        return map.getAll(name);
    }

    @Override
    public @Nullable String get(String name) {
        return map.get(name);
    }
}
