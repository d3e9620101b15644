package dev.sluice.rules.request;

import dev.sluice.rules.limit.Mode;
import dev.sluice.support.text.BadInputException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What is to be decided: text attributes, a cost and a mode. A request is immutable. */
public final class Request {
    public static final String CLIENT = "client";
    public static final String IP = "ip";
    public static final String METHOD = "method";
    public static final String PATH = "path";
    public static final String HOST = "host";
    public static final String API = "api";
    public static final String TIER = "tier";
    public static final String REGION = "region";

    /** The domain of a gRPC call. */
    public static final String DOMAIN = "domain";

    /** The name of the TCP listener that a connection came to. */
    public static final String LISTENER = "listener";

    /** Envoy's name for {@link #IP}. */
    public static final String REMOTE_ADDRESS = "remote_address";

    /** The start of an attribute that is a query parameter. */
    public static final String QUERY = "query.";

    /** The start of an attribute that is a cookie. */
    public static final String COOKIE = "cookie.";

    /** All the cookies, as they were sent. No rule can name this, because it has a space. */
    public static final String ALL_COOKIES = "all cookies";

    /** The start of an attribute that is a field of the body. */
    public static final String BODY = "body.";

    /** A browser's headers of these names, which matter only if the rules have {@code cors}. */
    public static final String ORIGIN = "origin";

    public static final String PREFLIGHT_METHOD = "access-control-request-method";

    /** The W3C header that ties a request to a trace. Only the decision log uses it. */
    public static final String TRACEPARENT = "traceparent";

    /** Why the request's token was not accepted. Only the decision log uses it. */
    public static final String TOKEN_REJECTED = "token rejected";

    /** Has no attributes, and consumes a cost of 1. */
    public static final Request EMPTY = new Builder().build();

    /** What a call to an LLM says about its size. {@code maxOutput} is negative if the call sets no bound. */
    public record Tokens(long input, long maxOutput) {}

    private final @Nullable String client;
    private final @Nullable Address address;
    private final @Nullable String method;
    private final @Nullable String target;
    private final @Nullable String authority;
    private final @Nullable String tier;
    private final @Nullable String region;
    private final Map<String, String> others;
    private final @Nullable Set<String> onlyRules;
    private final long cost;
    private final long estimate;
    private final @Nullable Tokens tokens;
    private final Mode mode;
    private final boolean ignoresPathCase;

    /** The normal form of the target, worked out only if a rule asks. Threads that race all store the same value. */
    private @Nullable String path;

    private @Nullable String foldedPath;

    private Request(Builder from) {
        ignoresPathCase = from.ignoresPathCase;
        client = from.client;
        address = from.address;
        method = from.method;
        target = from.target;
        path = from.path;
        authority = from.authority;
        tier = from.tier;
        region = from.region;
        others = from.others == null ? from.inherited : new HashMap<>(from.others);
        onlyRules = from.onlyRules;
        cost = from.cost;
        estimate = from.estimate;
        tokens = from.tokens;
        mode = from.mode;
    }

    public static Builder builder() {
        return new Builder();
    }

    public Builder toBuilder() {
        Builder copy =
                new Builder().from(address).costing(cost).estimating(estimate).in(mode);
        copy.client = client;
        copy.tokens = tokens;
        copy.method = method;
        copy.target = target;
        copy.path = path;
        copy.authority = authority;
        copy.tier = tier;
        copy.region = region;
        copy.inherited = others;
        copy.ignoresPathCase = ignoresPathCase;
        copy.onlyRules = onlyRules;
        return copy;
    }

    /** A copy with one more attribute. See {@link Builder#with}. */
    public Request with(String attribute, @Nullable String value) {
        return value == null ? this : toBuilder().with(attribute, value).build();
    }

    /** An attribute in the form that rules compare. */
    public @Nullable String get(String attribute) {
        return switch (attribute) {
            case CLIENT -> client;
            case IP -> address == null ? null : address.subscriber().toString();
            case METHOD -> method == null ? null : normalMethod(method);
            case PATH -> foldedPath();
            case HOST -> authority == null ? null : normalHost(authority);
            case TIER -> tier;
            case REGION -> region;
            default -> other(attribute);
        };
    }

    private @Nullable String other(String attribute) {
        String value = others.get(attribute);
        String cookies = value == null && attribute.startsWith(COOKIE) ? others.get(ALL_COOKIES) : null;
        if (cookies != null) {
            return Cookies.value(cookies, attribute.substring(COOKIE.length()));
        }
        return value == null && target != null && attribute.startsWith(QUERY)
                ? Query.parameter(target, attribute.substring(QUERY.length()))
                : value;
    }

    /** The path as a server reads it that ignores letter case. */
    public @Nullable String foldedPath() {
        String folded = foldedPath;
        String exact = folded == null ? path() : null;
        if (exact != null) {
            folded = CaseFolding.fold(exact);
            foldedPath = folded;
        }
        return folded;
    }

    /** Whether this is the request as such a server reads it. */
    public boolean ignoresPathCase() {
        return ignoresPathCase;
    }

    public Request ignoringPathCase() {
        Builder twin = toBuilder();
        twin.ignoresPathCase = true;
        return twin.build();
    }

    public boolean isPreflight() {
        return others.containsKey(PREFLIGHT_METHOD) && others.containsKey(ORIGIN) && "OPTIONS".equals(get(METHOD));
    }

    public @Nullable String clientOrAddress() {
        return client != null || address == null ? client : address.toString();
    }

    public long cost() {
        return cost;
    }

    /** What a rule with {@code cost: reported} charges at once. It is negative unless the caller gave a cost. */
    public long estimate() {
        return estimate;
    }

    public @Nullable Tokens tokens() {
        return tokens;
    }

    public Mode mode() {
        return mode;
    }

    public @Nullable Address address() {
        return address;
    }

    /** The only rules that may apply, or null if all may. */
    public @Nullable Set<String> onlyRules() {
        return onlyRules;
    }

    public @Nullable String path() {
        String normal = path;
        if (normal == null && target != null) {
            normal = Paths.normalize(target);
            path = normal;
        }
        return normal;
    }

    /** The same request with its path read in each other way. There are none unless servers disagree on what that path is. */
    public List<Request> otherReadings() {
        List<String> paths = target == null ? List.of() : Paths.otherReadings(target);
        return paths.isEmpty()
                ? List.of()
                : paths.stream().map(this::withNormalPath).toList();
    }

    private Request withNormalPath(String normal) {
        Builder twin = toBuilder();
        twin.path = normal;
        return twin.build();
    }

    /** Whether the attribute says what is asked for, and not who asks. */
    public static boolean describesTheCall(String attribute) {
        return attribute.equals(PATH)
                || attribute.equals(METHOD)
                || attribute.startsWith(QUERY)
                || attribute.startsWith(BODY);
    }

    public static String normalMethod(String method) {
        return CaseFolding.upper(method);
    }

    public static String normalHost(String authority) {
        String host = CaseFolding.lower(Address.withoutPort(authority.strip()));
        return host.endsWith(".") ? host.substring(0, host.length() - 1) : host;
    }

    /** Collects a request's parts. */
    public static final class Builder {
        private @Nullable String client;
        private @Nullable Address address;
        private @Nullable String method;
        private @Nullable String target;
        private @Nullable String path;
        private @Nullable String authority;
        private @Nullable String tier;
        private @Nullable String region;
        private Map<String, String> inherited = Map.of();
        private @Nullable Map<String, String> others;
        private @Nullable Set<String> onlyRules;
        private long cost = 1;
        private long estimate = -1;
        private @Nullable Tokens tokens;
        private Mode mode = Mode.CONSUME;
        private boolean ignoresPathCase;

        private Builder() {}

        /**
         * Sets an attribute, unless the value is null or blank.
         *
         * @throws BadInputException for a value that the attribute cannot have
         */
        public Builder with(String attribute, @Nullable String value) {
            if (value == null || value.isBlank()) {
                return this;
            }
            switch (attribute) {
                case CLIENT -> client = value;
                case IP, REMOTE_ADDRESS -> from(checkedAddress(value));
                case METHOD -> method = value;
                case PATH -> {
                    target = value;
                    path = null;
                }
                case HOST -> authority = value;
                case TIER -> tier = value;
                case REGION -> region = value;
                default -> {
                    others = others == null ? new HashMap<>(inherited) : others;
                    others.put(attribute, value);
                }
            }
            return this;
        }

        /** Sets the method, the path and the host at once, as {@link #with} would. */
        public Builder describing(@Nullable String verb, String pathAndQuery, @Nullable String host) {
            method = verb == null || verb.isBlank() ? null : verb;
            target = pathAndQuery.isBlank() ? null : pathAndQuery;
            path = null;
            authority = host == null || host.isBlank() ? null : host;
            return this;
        }

        public Builder from(@Nullable Address ip) {
            address = ip == null ? null : ip.withoutNat64();
            return this;
        }

        /** Removes any attribute but the address and the host. */
        public Builder without(String attribute) {
            switch (attribute) {
                case CLIENT -> client = null;
                case METHOD -> method = null;
                case PATH -> {
                    target = null;
                    path = null;
                }
                case TIER -> tier = null;
                case REGION -> region = null;
                default -> {
                    others = others == null ? new HashMap<>(inherited) : others;
                    others.remove(attribute);
                }
            }
            return this;
        }

        public Builder costing(long amount) {
            cost = amount;
            return estimating(amount);
        }

        public Builder estimating(long amount) {
            estimate = amount;
            return this;
        }

        public Builder sized(Tokens size) {
            tokens = size;
            return this;
        }

        public Builder in(Mode chosen) {
            mode = chosen;
            return this;
        }

        /** Leaves all other rules out of the decision. */
        public Builder onlyRules(Set<String> names) {
            onlyRules = Set.copyOf(names);
            return this;
        }

        public Request build() {
            return new Request(this);
        }

        private static Address checkedAddress(String text) {
            Address parsed = Address.parseWithPort(text.strip());
            if (parsed == null) {
                throw new BadInputException("ip is not an IP address");
            }
            return parsed;
        }
    }
}
