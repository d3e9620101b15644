package dev.sluice.engine;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.ChargeLists;
import dev.sluice.engine.decision.Plan;
import dev.sluice.rules.Cors;
import dev.sluice.rules.CounterAttributes;
import dev.sluice.rules.Rule;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.limit.Mode;
import dev.sluice.rules.match.MatchIndex;
import dev.sluice.rules.request.CaseFolding;
import dev.sluice.rules.request.Request;
import dev.sluice.support.text.BadInputException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** An immutable index of the plans of the current rules, which finds those that apply to a request. */
public final class Plans {
    private final RuleSet rules;
    private final Map<String, Plan> byName;
    private final List<Plan> all;
    private final MatchIndex<Plan> index;
    private final @Nullable Plan preflights;
    private final BodyPlans body;

    /** Makes a plan for each rule. See {@link Plan} for the meaning of the share and of the earlier plans. */
    public Plans(RuleSet rules, double share, @Nullable Plans earlier) {
        this.rules = rules;
        this.all = rules.rules().stream()
                .map(rule -> new Plan(rule, share, earlier == null ? null : earlier.find(rule.name())))
                .toList();
        this.body = new BodyPlans(rules, all);
        this.byName = all.stream().collect(Collectors.toMap(plan -> plan.rule().name(), plan -> plan));
        this.preflights = rules.cors() == null ? null : byName.get(Cors.RULE_NAME);
        this.index = new MatchIndex<>(
                all.stream().filter(plan -> !plan.equals(preflights)).toList(),
                plan -> plan.rule().scope().match());
    }

    public RuleSet rules() {
        return rules;
    }

    List<Plan> all() {
        return all;
    }

    /** The plan of the rule with that name, if there is one. */
    public @Nullable Plan find(String name) {
        return byName.get(name);
    }

    /**
     * Returns a charge for each rule that applies to the request, in the order of the rules file. If servers may
     * interpret the path in different ways, the charges for every interpretation apply.
     */
    public List<Charge> charges(Request asked) {
        Request request = rules.attributes().normalize(asked);
        List<Request> twins = request.otherReadings();
        if (twins.isEmpty() && !rules.caseMatters(request)) {
            return chargesAsRead(request);
        }
        return ChargeLists.oncePerCounter(readings(request, twins).flatMap(reading -> chargesAsRead(reading).stream()));
    }

    private Stream<Request> readings(Request request, List<Request> twins) {
        return Stream.concat(Stream.of(request), twins.stream())
                .flatMap(reading -> rules.caseMatters(reading)
                        ? Stream.of(reading, reading.ignoringPathCase())
                        : Stream.of(reading));
    }

    /** Returns the normalized request once for each way in which servers may interpret its path. */
    List<Request> readings(Request asked) {
        Request request = rules.attributes().normalize(asked);
        List<Request> twins = request.otherReadings();
        return twins.isEmpty() && !rules.caseMatters(request)
                ? List.of(rules.withTier(request))
                : readings(request, twins).map(rules::withTier).toList();
    }

    BodyPlans body() {
        return body;
    }

    private List<Charge> chargesAsRead(Request asked) {
        Request request = rules.withTier(asked);
        if (request.onlyRules() != null) {
            request.onlyRules().forEach(rules::rule);
        }
        boolean isPreflight = preflights != null && request.isPreflight();
        List<MatchIndex.Candidate<Plan>> candidates = index.candidates(request);
        List<Charge> charges = List.of();
        for (int i = 0; i < candidates.size(); i++) {
            Plan plan = candidates.get(i).item();
            if (candidates.get(i).rest().test(request)
                    && (!isPreflight || plan.rule().namesOptions())) {
                charges = plus(charges, plan, request, candidates.size() - i);
            }
        }
        return isPreflight ? plus(new ArrayList<>(charges), requireNonNull(preflights), request, 1) : charges;
    }

    /**
     * Adds the plan's charge if its rule applies. {@code left} is the number of candidate rules that remain, including
     * this one, and is used to size the list.
     */
    private static List<Charge> plus(List<Charge> charges, Plan plan, Request request, int left) {
        if (!applies(plan.rule(), request)) {
            return charges;
        } else if (charges.isEmpty() && left == 1) {
            return List.of(charge(plan, request));
        }
        List<Charge> more = charges.isEmpty() ? new ArrayList<>(left) : charges;
        more.add(charge(plan, request));
        return more;
    }

    /** A refund does not apply to slots, because it would free the slot of some other request. */
    private static boolean applies(Rule rule, Request request) {
        Set<String> only = request.onlyRules();
        return !(request.mode() == Mode.REFUND && rule.metering().inFlight())
                && !rule.excepts(request)
                && (only == null || only.contains(rule.name()));
    }

    private static Charge charge(Plan plan, Request request) {
        return Charge.of(plan, plan.rule().capture(request));
    }

    /**
     * Returns the charges of each of several requests that describe one call. If one request has the attributes that a
     * rule counts by, the rule is skipped for the requests that lack them. Otherwise, it would count the call twice.
     */
    List<List<Charge>> charges(List<Request> requests) {
        if (requests.size() == 1) {
            return List.of(charges(requests.get(0)));
        }
        return requests.stream()
                .map(request -> charges(request).stream()
                        .filter(charge -> isAsCompleteAsAny(charge, requests))
                        .toList())
                .toList();
    }

    private static boolean isAsCompleteAsAny(Charge charge, List<Request> requests) {
        CounterAttributes per = charge.rule().per();
        int own = per.completeness(charge.request());
        return own == 2 || requests.stream().allMatch(other -> per.completeness(other) <= own);
    }

    /**
     * Returns the charges on the sender's own counters, for any method and path. Bans are left out, because they are
     * not a quota that the sender can spend.
     */
    List<Charge> ownCharges(Request asked) {
        Request sender = rules.withTier(rules.attributes().normalize(asked))
                .copy()
                .without(Request.METHOD)
                .without(Request.PATH)
                .in(Mode.PEEK);
        return all.stream()
                .filter(plan -> !plan.equals(preflights) && isQuotaOf(sender, plan.rule()))
                .map(plan -> Charge.of(plan, sender))
                .filter(charge ->
                        charge.limits().stream().allMatch(limit -> limit.count() > 0) || isUnconditional(charge.rule()))
                .toList();
    }

    private static boolean isQuotaOf(Request sender, Rule rule) {
        return rule.per().namesOnly(sender)
                && !rule.spec().shadow()
                && !rule.metering().isBan()
                && rule.scope().match().ignoring(Request::describesTheCall).test(sender)
                && !rule.excepts(sender);
    }

    /**
     * Whether the rule applies to all of a client's calls. A limit of 0 is reported as the client's quota only then,
     * because a rule that blocks just some calls says nothing about the others.
     */
    private static boolean isUnconditional(Rule rule) {
        return rule.attributes().noneMatch(Request::describesTheCall);
    }

    /** The named rule's charge, whether or not it matches. Throws {@link BadInputException} for an unknown name. */
    public Charge charge(String name, Request request) {
        Plan plan = requireNonNull(find(rules.rule(name).name()));
        Request normal = rules.withTier(rules.attributes().normalize(request)).copy();
        for (String capture : plan.rule().scope().match().captures()) {
            normal.set(capture, CaseFolding.fold(requireNonNullElse(request.get(capture), "")));
        }
        return charge(plan, normal);
    }
}
