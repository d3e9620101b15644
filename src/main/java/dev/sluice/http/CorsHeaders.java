package dev.sluice.http;

import dev.sluice.rules.Cors;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.request.Request;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** Lets a page on one of the rules' {@code cors.origins} read Sluice's answers. */
public final class CorsHeaders {
    private static final String EXPOSED =
            "Retry-After, RateLimit, RateLimit-Policy, X-RateLimit-Limit, X-RateLimit-Remaining, X-RateLimit-Reset";

    private CorsHeaders() {}

    /** Unless the answer is Sluice's {@code own}, it is the backend that decides who may read it. */
    public static void write(
            RuleSet rules, @Nullable String origin, boolean own, BiConsumer<CharSequence, CharSequence> header) {
        Cors cors = rules.cors();
        if (cors == null || origin == null || !origin.matches("[!-~]{1,300}") || !cors.allows(origin)) {
            return;
        }
        header.accept("Access-Control-Expose-Headers", EXPOSED);
        if (own) {
            header.accept("Access-Control-Allow-Origin", origin);
            header.accept("Access-Control-Allow-Credentials", "true");
            header.accept("Vary", "Origin");
        }
    }

    public static void write(
            RuleSet rules, Headers requestHeaders, boolean own, BiConsumer<CharSequence, CharSequence> header) {
        if (rules.cors() != null) {
            write(rules, requestHeaders.get(Request.ORIGIN), own, header);
        }
    }
}
