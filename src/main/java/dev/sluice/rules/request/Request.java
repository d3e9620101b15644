package dev.sluice.rules.request;

import dev.sluice.rules.limit.Mode;
import dev.sluice.support.text.BadInputException;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What is to be decided: text attributes, a cost and a mode. Whoever creates or {@linkplain #copy copies} a request fills it in, and
 * nobody changes it once it has been handed on.
 */
public final class Request implements Cloneable {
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

    /** The name of the proxy's route that a request takes. */
    public static final String ROUTE = "route";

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

    /** The user's name in {@code Authorization: Basic}. */
    public static final String BASIC_USER = "basic.user";

    /** The model that a call to an LLM names. */
    public static final String MODEL = BODY + "model";

    /** A browser's headers of these names, which matter only if the rules have {@code cors}. */
    public static final String ORIGIN = "origin";

    public static final String PREFLIGHT_METHOD = "access-control-request-method";

    /** The W3C header that ties a request to a trace. Only the decision log uses it. */
    public static final String TRACEPARENT = "traceparent";

    /** Why the request's token was not accepted. Only the decision log uses it. */
    public static final String TOKEN_REJECTED = "token rejected";

    /** Has no attributes, and consumes a cost of 1. It is shared, so it must not be filled in. */
    public static final Request EMPTY = new Request();

    /**
     * What a call to an LLM says about its size.
     *
     * @param maxOutput is negative if the call sets no bound
     * @param background whether the provider goes on working after the response has ended
     */
    public record Tokens(long input, long maxOutput, boolean background) {}

    /** An attribute without a field of its own. A later one hides an earlier one of the same name, so copies can share the chain. */
    private record Other(
            String name, @Nullable String value, @Nullable Other earlier) {}

    private @Nullable String client;
    private @Nullable Address address;
    private @Nullable String method;
    private @Nullable String target;
    private @Nullable String authority;
    private @Nullable Other others;
    private @Nullable Set<String> onlyRules;
    private int cost = 1;
    private int estimate = -1;
    private @Nullable Tokens tokens;
    private Mode mode = Mode.CONSUME;

    /** This is a field, because a caller could set an attribute by its name. */
    private boolean ignoresPathCase;

    /** The normal form of the target, worked out only if a rule asks. Threads that race all store the same value. */
    private @Nullable String path;

    private @Nullable String foldedPath;

    public Request copy() {
        try {
            return (Request) clone();
        } catch (CloneNotSupportedException e) {
            throw new AssertionError(e);
        }
    }

    /** A copy with one more attribute, unless the value is null. */
    public Request with(String attribute, @Nullable String value) {
        return value == null ? this : copy().set(attribute, value);
    }

    /** Sets an attribute, unless the value is null or blank. Throws {@link BadInputException} for a value that it cannot have. */
    public Request set(String attribute, @Nullable String value) {
        return value == null || value.isBlank() ? this : replace(attribute, value);
    }

    public Request without(String attribute) {
        return replace(attribute, null);
    }

    private Request replace(String attribute, @Nullable String value) {
        switch (attribute) {
            case CLIENT -> client = value;
            case IP, REMOTE_ADDRESS -> from(value == null ? null : checkedAddress(value));
            case METHOD -> method = value;
            case PATH -> {
                target = value;
                path = null;
                foldedPath = null;
            }
            case HOST -> authority = value;
            default -> others = new Other(attribute, value, others);
        }
        return this;
    }

    private static Address checkedAddress(String text) {
        Address parsed = Address.parseWithPort(text.strip());
        if (parsed == null) {
            throw new BadInputException("ip is not an IP address");
        }
        return parsed;
    }

    public Request describing(@Nullable String verb, String pathAndQuery, @Nullable String host) {
        return set(METHOD, verb).set(PATH, pathAndQuery).set(HOST, host);
    }

    public Request from(@Nullable Address ip) {
        address = ip == null ? null : ip.withoutNat64();
        return this;
    }

    public Request costing(long amount) {
        cost = Math.toIntExact(amount);
        return estimating(amount);
    }

    public Request estimating(long amount) {
        estimate = Math.toIntExact(amount);
        return this;
    }

    public Request sized(Tokens size) {
        tokens = size;
        return this;
    }

    public Request in(Mode chosen) {
        mode = chosen;
        return this;
    }

    /** Leaves all other rules out of the decision. */
    public Request onlyRules(Set<String> names) {
        onlyRules = Set.copyOf(names);
        return this;
    }

    /** An attribute in the form that rules compare. */
    public @Nullable String get(String attribute) {
        return switch (attribute) {
            case CLIENT -> client;
            case IP -> address == null ? null : address.subscriber().toString();
            case METHOD -> method == null ? null : normalMethod(method);
            case PATH -> foldedPath();
            case HOST -> authority == null ? null : normalHost(authority);
            default -> other(attribute);
        };
    }

    private @Nullable String given(String attribute) {
        for (Other other = others; other != null; other = other.earlier()) {
            if (other.name().equals(attribute)) {
                return other.value();
            }
        }
        return null;
    }

    private @Nullable String other(String attribute) {
        String value = given(attribute);
        String cookies = value == null && attribute.startsWith(COOKIE) ? given(ALL_COOKIES) : null;
        if (cookies != null) {
            return Cookies.value(cookies, attribute.substring(COOKIE.length()));
        }
        return value == null && attribute.startsWith(QUERY)
                ? Query.parameter(query(), attribute.substring(QUERY.length()))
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
        Request twin = copy();
        twin.ignoresPathCase = true;
        return twin;
    }

    public boolean isPreflight() {
        return given(PREFLIGHT_METHOD) != null && given(ORIGIN) != null && "OPTIONS".equals(get(METHOD));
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

    /** The query as it was sent, without its question mark. It is empty if there is none. */
    public String query() {
        int start = target == null ? -1 : target.indexOf('?');
        return target == null || start < 0 ? "" : target.substring(start + 1);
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
        Request twin = copy();
        twin.path = normal;
        twin.foldedPath = null;
        return twin;
    }

    /** Whether the attribute says what is asked for, and not who asks. */
    public static boolean describesTheCall(String attribute) {
        return attribute.equals(PATH)
                || attribute.equals(METHOD)
                || attribute.equals(ROUTE)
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
}
