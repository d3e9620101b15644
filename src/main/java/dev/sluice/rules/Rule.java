package dev.sluice.rules;

import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.match.Match;
import dev.sluice.rules.request.Request;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import dev.sluice.support.time.Micros;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One rule, compiled.
 *
 * @param notifyAtPercent the part of a limit whose use is announced, or 0 if none is
 * @param digest a hash of everything that the file says about the rule. Its statistics start again when this changes.
 */
public record Rule(
        String name,
        Scope scope,
        CounterAttributes per,
        Terms terms,
        CounterSpec spec,
        Refusal refusal,
        Metering metering,
        int notifyAtPercent,
        long digest) {
    /** The cost of a rule that sets none. */
    public static final long CALLERS_COST = -1;

    /** The cost of a rule that says {@code cost: reported}. */
    public static final long REPORTED_COST = -2;

    public static final int MAX_NAME_LENGTH = 100;

    /** What becomes of a request that does not fit: it may wait in a queue, and is otherwise answered so. */
    public record Refusal(
            int status, String message, @Nullable Queue queue, ErrorFormat format) {
        public static final int USUAL_STATUS = 429;

        /** The message of a rule that gives none. */
        public static String usualMessage(int status) {
            return switch (status) {
                case 400 -> "Bad request";
                case 401 -> "Unauthorized";
                case 402 -> "Payment required";
                case 403 -> "Forbidden";
                case 404 -> "Not found";
                case 405 -> "Method not allowed";
                case 409 -> "Conflict";
                case 410 -> "Gone";
                case 413 -> "Content too large";
                case 423 -> "Locked";
                case 451 -> "Unavailable for legal reasons";
                case 500 -> "Internal server error";
                case 502 -> "Bad gateway";
                case 503 -> "Service unavailable";
                case 504 -> "Gateway timeout";
                case USUAL_STATUS -> "Too many requests";
                default -> "The request was refused";
            };
        }
    }

    /** How long a request may wait, and how many may wait for one counter. */
    public record Queue(long waitMicros, int size) {
        /** The queue of a rule with {@code limits: auto} that gives none. It leaves half of a node's room for other queues. */
        public static final Queue OF_AUTO = new Queue(5 * Micros.SECOND, 5_000);
    }

    /** Which requests a rule covers. */
    public record Scope(Match match, @Nullable Match except) {}

    /** Throws {@link BadInputException} unless a rule may have this name. */
    public static void checkName(String name) {
        if (name.length() > MAX_NAME_LENGTH || !Words.printable(name).equals(name)) {
            throw new BadInputException("a rule's name is at most " + MAX_NAME_LENGTH + " printable characters");
        }
    }

    /** The rule with these overrides in front of its own. It keeps its counters. */
    Rule overriddenBy(List<Terms.Change> changes) {
        if (changes.isEmpty()) {
            return this;
        }
        Terms changed = terms.overriddenBy(changes);
        CounterSpec widened = spec.withWindows(changed.windows(), changed.hasCalendars());
        // What a shadow rule would refuse is a forecast, which must be for the terms that are now in force.
        long newDigest = spec.shadow() ? 31 * digest + changes.toString().hashCode() : digest;
        return new Rule(name, scope, per, changed, widened, refusal, metering, notifyAtPercent, newDigest);
    }

    /** The rule with another {@link CounterSpec#maxHoldMicros}. */
    public Rule withMaxHold(long micros) {
        return new Rule(name, scope, per, terms, spec.withMaxHold(micros), refusal, metering, notifyAtPercent, digest);
    }

    /** How this request is answered if the rule refuses it. */
    public Refusal refusalOf(Request request) {
        return metering.lacksPrice(request)
                ? new Refusal(
                        403, "This model has no price, so it cannot be charged to a budget", null, refusal.format())
                : refusal;
    }

    /** The algorithm as the rules file names it. */
    public String algorithmName() {
        return metering.algorithmName(spec.algorithm());
    }

    /** Whether the rule itself sets this request's cost, so that no settlement can change it. */
    public boolean fixesCost(Request request) {
        return terms.cost().valueFor(request) >= 0;
    }

    /** When an override ends that keeps this request from ever fitting, on the wall clock, or else {@link Micros#NEVER}. */
    public long unblockedMicros(Request request) {
        return LongStream.concat(terms.limits().ends(request), terms.cost().ends(request))
                .sorted()
                .filter(end -> {
                    long cost = terms.cost().valueAt(request, end);
                    long room = cost == CALLERS_COST
                            ? request.cost()
                            : cost == REPORTED_COST || metering.isBan() ? 1 : cost;
                    return terms.limits().valueAt(request, end).stream().allMatch(limit -> limit.burst() >= room);
                })
                .findFirst()
                .orElse(Micros.NEVER);
    }

    /** The limits of a request that no override matches; none if it is unlimited. */
    public List<Limit> limits() {
        return terms.limits().base();
    }

    /** The matches of all the overrides. */
    public Stream<Match> overrideMatches() {
        return Stream.of(terms.limits(), terms.cost(), terms.resets())
                .flatMap(Overridable::matches)
                .distinct();
    }

    /** Every attribute that the rule looks at. */
    public Stream<String> attributes() {
        return Stream.concat(per.attributes().stream(), conditions());
    }

    /** The attributes that decide whether the rule applies, and on which terms. */
    public Stream<String> conditions() {
        return Stream.of(
                        scope.match().attributes(),
                        Stream.ofNullable(scope.except()).flatMap(Match::attributes),
                        overrideMatches().flatMap(Match::attributes),
                        terms.resets().values().flatMap(Resets::attributes))
                .flatMap(names -> names);
    }

    /** The overrides, in words. */
    public Stream<String> overrides() {
        return Stream.of(
                        terms.limits().describe(this::describe),
                        terms.cost().describe(cost -> "cost " + describe(cost)),
                        terms.resets().describe(Resets::toString))
                .flatMap(lines -> lines);
    }

    /** Some of this rule's limits, in words. */
    public String describe(List<Limit> some) {
        return some.isEmpty() ? "unlimited" : some.stream().map(this::describe).collect(Collectors.joining(", "));
    }

    public String describe(Limit limit) {
        if (metering.auto()) {
            return limit.count() == Limit.OPEN ? "auto, now open" : "auto, now " + limit.count() + " at once";
        }
        return metering.inFlight() ? limit.count() + " at once" : limit.describe(this::describe);
    }

    /** An amount of what the rule counts, in words. */
    public String describe(long amount) {
        return metering.isMoney() ? Prices.format(amount) : Long.toString(amount);
    }

    public boolean excepts(Request request) {
        return scope.except() != null && scope.except().test(request);
    }

    public boolean namesOptions() {
        return scope.match().literals(Request.METHOD).contains("OPTIONS");
    }

    /** The request with the attributes that this rule's path supplies. */
    public Request capture(Request request) {
        return scope.match().capture(request);
    }
}
