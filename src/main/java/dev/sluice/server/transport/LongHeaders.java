package dev.sluice.server.transport;

import io.vertx.core.MultiMap;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.net.impl.ConnectionBase;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Frees the long headers, such as cookies, of a request that has to wait and will not need them again. */
public final class LongHeaders {
    private static final int SHORT_CHARS = 256;

    private LongHeaders() {}

    public static void drop(HttpServerRequest request) {
        long freed = drop(request.headers());
        Http1Bounds bounds = freed == 0
                ? null
                : ((ConnectionBase) request.connection()).channel().pipeline().get(Http1Bounds.class);
        if (bounds != null) {
            bounds.release(freed);
        }
    }

    /** Removes the long headers, and returns how many bytes that frees. */
    static long drop(MultiMap headers) {
        long freed = 0;
        List<String> names = new ArrayList<>(0);
        for (Map.Entry<String, String> header : headers) {
            if (header.getValue().length() > SHORT_CHARS) {
                names.add(header.getKey());
                freed += header.getValue().length();
            }
        }
        names.forEach(headers::remove);
        return freed;
    }
}
