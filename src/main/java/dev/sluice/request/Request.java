package dev.sluice.request;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.core.Mode;
import dev.sluice.util.BadInputException;
import java.util.HashMap;
import java.util.Locale;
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

    /** Has no attributes, and consumes a cost of 1. */
    public static final Request EMPTY = new Builder().build();

    private static final int MAX_CLIENT_BYTES = 256;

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
    private final Mode mode;

    /** The normal form of the target, worked out only if a rule asks. Threads that race all store the same value. */
    private @Nullable String path;

    private Request(Builder from) {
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
        mode = from.mode;
    }

    public static Builder builder() {
        return new Builder();
    }

    public Builder toBuilder() {
        Builder copy = new Builder().from(address).costing(cost).in(mode);
        copy.client = client;
        copy.method = method;
        copy.target = target;
        copy.path = path;
        copy.authority = authority;
        copy.tier = tier;
        copy.region = region;
        copy.inherited = others;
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
            case PATH -> path();
            case HOST -> authority == null ? null : normalHost(authority);
            case TIER -> tier;
            case REGION -> region;
            default -> others.get(attribute);
        };
    }

    public @Nullable String clientOrAddress() {
        return client != null || address == null ? client : address.toString();
    }

    public long cost() {
        return cost;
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

    /** The same request with its path read the other way, or null unless servers disagree on what that path is. */
    public @Nullable Request otherReading() {
        String other = target == null ? null : Paths.otherReading(target);
        if (other == null) {
            return null;
        }
        Builder twin = toBuilder();
        twin.path = other;
        return twin.build();
    }

    public static String normalMethod(String method) {
        return method.toUpperCase(Locale.ROOT);
    }

    public static String normalHost(String authority) {
        String host = Address.withoutPort(authority.strip()).toLowerCase(Locale.ROOT);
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
        private Mode mode = Mode.CONSUME;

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
                    others = others == null ? new HashMap<>(inherited) : others;
                    others.put(attribute, value);
                }
            }
            return this;
        }

        public Builder from(@Nullable Address ip) {
            address = ip;
            return this;
        }

        public Builder costing(long amount) {
            cost = amount;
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
}
