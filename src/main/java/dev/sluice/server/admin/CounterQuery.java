package dev.sluice.server.admin;

import dev.sluice.rules.CounterAttributes;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.request.IpPrefix;
import dev.sluice.rules.request.Request;
import dev.sluice.support.text.BadInputException;
import io.vertx.ext.web.RoutingContext;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The query parameters of an admin call about counters: attributes, and optionally a {@code rule} and a
 * {@code counter-id}. Names are case-sensitive, like attribute names.
 */
record CounterQuery(Map<String, String> parameters) {
    static CounterQuery of(RoutingContext http) {
        try {
            return new CounterQuery(http.request().params(true).entries().stream()
                    .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue, (first, last) -> last)));
        } catch (IllegalArgumentException e) {
            throw new BadInputException("The query is not percent-encoded properly");
        }
    }

    @Nullable
    String rule() {
        return parameters.get("rule");
    }

    @Nullable
    CounterKey counter() {
        String id = parameters.get("counter-id");
        return id == null ? null : CounterKey.parse(id);
    }

    /** Whether the query gives the attribute, or an address that can stand in for it. */
    boolean gives(String attribute) {
        boolean byAddress = attribute.equals(Request.CLIENT) || IpPrefix.parse(attribute) != null;
        return parameters.containsKey(attribute)
                || attribute.equals(Request.REGION)
                || (byAddress && parameters.containsKey(Request.IP));
    }

    /** Returns the attributes that the query must still supply to identify one of these counters. */
    Stream<String> lacks(CounterAttributes per) {
        boolean byAddress =
                parameters.containsKey(Request.IP) && per.parties().stream().noneMatch(this::gives);
        return per.attributes().stream()
                .filter(attribute ->
                        !gives(attribute) && !(byAddress && per.parties().contains(attribute)));
    }

    Request request() {
        Request request = new Request();
        parameters.forEach((name, value) -> {
            boolean address = name.equals(Request.IP) || IpPrefix.parse(name) != null;
            request.set(address ? Request.IP : name, address ? value.replaceFirst("/\\d+$", "") : value);
        });
        return request;
    }
}
