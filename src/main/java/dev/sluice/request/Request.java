package dev.sluice.request;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.core.Mode;
import dev.sluice.util.BadInputException;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What is to be decided: text attributes, a cost and a mode. Filled in, then decided, by one thread at a time. */
public final class Request {
    public static final String CLIENT = "client";
    public static final String IP = "ip";
    public static final String METHOD = "method";
    public static final String PATH = "path";
    public static final String HOST = "host";
    public static final String API = "api";
    public static final String TIER = "tier";
    public static final String REGION = "region";

    private static final int MAX_CLIENT_BYTES = 256;

    private @Nullable String client;
    private @Nullable Address address;
    private @Nullable String method;
    private @Nullable String target;
    private @Nullable String path;
    private @Nullable String authority;
    private @Nullable String tier;
    private @Nullable String region;
    private @Nullable Map<String, String> others;
    private @Nullable Set<String> onlyRules;
    private long cost = 1;
    private Mode mode = Mode.CONSUME;

    /** Sets an attribute, unless the value is absent or blank. Throws {@link BadInputException} for a value it cannot have. */
    public Request with(String attribute, @Nullable String value) {
        if (value == null || value.isBlank()) {
            return this;
        }
        switch (attribute) {
            case CLIENT -> client = checkedClient(value);
            case IP -> address = checkedAddress(value);
            case METHOD -> method = value;
            case PATH -> {
                target = value;
                path = null;
            }
            case HOST -> authority = value;
            case TIER -> tier = value;
            case REGION -> region = value;
            default -> {
                if (others == null) {
                    others = new HashMap<>();
                }
                others.put(attribute, value);
            }
        }
        return this;
    }

    public Request from(@Nullable Address ip) {
        address = ip;
        return this;
    }

    public Request costing(long amount) {
        cost = amount;
        return this;
    }

    public Request in(Mode chosen) {
        mode = chosen;
        return this;
    }

    /** Leaves all other rules out of the decision. */
    public Request onlyRules(Set<String> names) {
        onlyRules = names;
        return this;
    }

    /** An attribute in the form that rules compare. That form is worked out only if a rule asks. */
    public @Nullable String get(String attribute) {
        return switch (attribute) {
            case CLIENT -> client;
            case IP -> address == null ? null : address.subscriber();
            case METHOD -> method == null ? null : normalMethod(method);
            case PATH -> path();
            case HOST -> authority == null ? null : normalHost(authority);
            case TIER -> tier;
            case REGION -> region;
            default -> others == null ? null : others.get(attribute);
        };
    }

    /** The client's name, else its address. */
    public @Nullable String caller() {
        return client != null || address == null ? client : address.toString();
    }

    public long cost() {
        return cost;
    }

    public Mode mode() {
        return mode;
    }

    @Nullable
    public Address address() {
        return address;
    }

    @Nullable
    public Set<String> onlyRules() {
        return onlyRules;
    }

    @Nullable
    public String path() {
        if (path == null && target != null) {
            path = Paths.normalize(target);
        }
        return path;
    }

    /** The same request with its path read the other way, if servers disagree on what that path is. */
    @Nullable
    public Request otherReading() {
        String other = target == null ? null : Paths.otherReading(target);
        if (other == null) {
            return null;
        }
        Request twin = new Request().from(address).costing(cost).in(mode);
        twin.client = client;
        twin.method = method;
        twin.path = other;
        twin.authority = authority;
        twin.tier = tier;
        twin.region = region;
        twin.others = others;
        twin.onlyRules = onlyRules;
        return twin;
    }

    public static String normalMethod(String method) {
        return method.toUpperCase(Locale.ROOT);
    }

    public static String normalHost(String authority) {
        String host = Address.withoutPort(authority.strip()).toLowerCase(Locale.ROOT);
        return host.endsWith(".") ? host.substring(0, host.length() - 1) : host;
    }

    private static String checkedClient(String name) {
        if (name.length() > MAX_CLIENT_BYTES / 3 && name.getBytes(UTF_8).length > MAX_CLIENT_BYTES) {
            throw new BadInputException("The client's name is longer than " + MAX_CLIENT_BYTES + " bytes");
        }
        return name;
    }

    private static Address checkedAddress(String text) {
        Address parsed = Address.parseWithPort(text.strip());
        if (parsed == null) {
            throw new BadInputException("ip is not an IP address");
        }
        return parsed;
    }
}
