package dev.sluice.rules;

import dev.sluice.rules.request.Request;
import java.net.URI;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The rules file's {@code identity}: the credentials that prove who a client is. Either kind may be absent. */
public record Identity(@Nullable Jwt jwt, @Nullable ApiKeys apiKeys) {
    public static final Identity NONE = new Identity(null, null);

    /**
     * How signed tokens are verified.
     *
     * @param keys the URL or the file of the issuer's public keys
     * @param issuers there are none if any issuer is accepted
     * @param claims for each attribute, the claim that supplies it
     */
    public record Jwt(URI keys, List<String> issuers, List<String> audiences, Map<String, String> claims) {
        /** Whether a token for these audiences is for us. One that names any is not, unless the rules list it (RFC 7519, 4.1.3). */
        public boolean accepts(List<String> ofToken) {
            return audiences.isEmpty()
                    ? ofToken.isEmpty()
                    : audiences.contains("*") || ofToken.stream().anyMatch(audiences::contains);
        }
    }

    /** What an API key proves, and the time on the wall clock from which it is no longer accepted. */
    public record ApiKey(Map<String, String> attributes, long endMicros) {}

    /** The headers that can carry a key, and each key under its SHA-256 hash in lower-case hex. */
    public record ApiKeys(List<String> headers, Map<String, ApiKey> byHash) {
        public boolean comeIn(String header) {
            return headers.stream().anyMatch(header::equalsIgnoreCase);
        }
    }

    /** The attributes that only a credential can supply. They always include the client's name. */
    public Set<String> attributes() {
        Set<String> supplied = new HashSet<>();
        if (jwt != null || apiKeys != null) {
            supplied.add(Request.CLIENT);
        }
        if (jwt != null) {
            supplied.addAll(jwt.claims().keySet());
        }
        if (apiKeys != null) {
            apiKeys.byHash()
                    .values()
                    .forEach(key -> supplied.addAll(key.attributes().keySet()));
        }
        return supplied;
    }
}
