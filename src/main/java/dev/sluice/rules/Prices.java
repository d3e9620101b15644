package dev.sluice.rules;

import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.request.Request;
import java.math.BigDecimal;
import java.util.List;
import java.util.stream.Stream;

/** The rules file's {@code prices}, which weigh the tokens of a call. Money is counted in millionths of a dollar. */
public final class Prices {
    public static final long DOLLAR = 1_000_000;

    /** What a million tokens of each kind cost. */
    public record Price(long input, long cached, long cacheWrite, long output) {
        /** A price is at most this, so that the cost of any usage fits in a long. */
        public static final long MAX = 2_000 * DOLLAR;

        private Price max(Price other) {
            return new Price(
                    Math.max(input, other.input),
                    Math.max(cached, other.cached),
                    Math.max(cacheWrite, other.cacheWrite),
                    Math.max(output, other.output));
        }

        @Override
        public String toString() {
            return "input " + format(input) + ", cached " + format(cached) + ", cache-write " + format(cacheWrite)
                    + ", output " + format(output);
        }
    }

    /** Its base is the highest price of each kind, so that a call of which nothing is known is never cheap. */
    private final Overridable<Price> byMatch;

    private final List<String> attributes;

    public Prices(List<Overridable.Case<Price>> inOrder) {
        byMatch = new Overridable<>(
                inOrder.stream().map(Overridable.Case::value).reduce(new Price(0, 0, 0, 0), Price::max), inOrder);
        attributes = byMatch.attributes().distinct().toList();
    }

    /** The price of the usage, rounded up to a millionth. */
    long of(TokenUsage usage, Request request) {
        Price price = byMatch.valueFor(request);
        long sum = weigh(usage.input(), price.input())
                + weigh(usage.cached(), price.cached())
                + weigh(usage.cacheWrites(), price.cacheWrite())
                + weigh(usage.output(), price.output());
        return -Math.floorDiv(-sum, 1_000_000);
    }

    private static long weigh(long tokens, long price) {
        return Math.min(tokens, Limit.MAX_COUNT) * price;
    }

    /** Whether the request is a call to a model that has no price. One whose caller gives the cost needs none. */
    boolean lack(Request request) {
        return request.estimate() < 0
                && byMatch.overrideFor(request).isEmpty()
                && (request.tokens() != null || attributes.stream().anyMatch(name -> request.get(name) != null));
    }

    /** The attributes that choose a price. */
    public List<String> attributes() {
        return attributes;
    }

    /** Each price with its match, in words. */
    public Stream<String> describe() {
        return byMatch.describe(Price::toString);
    }

    /** An amount as people write it, such as {@code $500}, {@code $12.50} or {@code $0.0003}. */
    public static String format(long millionths) {
        BigDecimal dollars = BigDecimal.valueOf(Math.abs(millionths), 6).stripTrailingZeros();
        return (millionths < 0 ? "-$" : "$") + (dollars.scale() == 1 ? dollars.setScale(2) : dollars).toPlainString();
    }
}
