package dev.sluice.http.guard;

import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.hold.Hold;
import dev.sluice.http.CorsHeaders;
import dev.sluice.http.Headers;
import dev.sluice.http.Problem;
import dev.sluice.http.RateLimited;
import dev.sluice.http.ReportedCost;
import dev.sluice.rules.Response;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.request.Request;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What became of one request to a {@link RateLimited} method. */
public final class Admission {
    /** The response header in which a method reports what its request cost. It must not reach the client. */
    public static final String COST_HEADER = ReportedCost.HEADER;

    private final Guard guard;
    private final RuleSet rules;
    private final @Nullable String origin;
    private final boolean own;
    private @Nullable Request request;
    private @Nullable Decision decision;
    private @Nullable Problem problem;
    private @Nullable Hold hold;

    /** Unless the resource is Sluice's {@code own}, it is the application that decides who may cache or read its response. */
    Admission(Guard guard, RuleSet rules, Headers headers, boolean own) {
        this.guard = guard;
        this.rules = rules;
        this.origin = rules.cors() == null ? null : headers.get(Request.ORIGIN);
        this.own = own;
    }

    void identify(Request identified) {
        request = identified;
    }

    Admission follow(Decision made) {
        decision = made;
        hold = made.settlesLater() ? guard.limiter.holds().open(made) : null;
        return made.allowed() ? this : refuse(Problem.of(made));
    }

    Admission refuse(Problem cause) {
        problem = cause.under(rules);
        return this;
    }

    /** The status and the JSON body to answer with, or null if the request is admitted. */
    public @Nullable Problem refusal() {
        return problem;
    }

    /** The client's name as people may see it, or else its address. */
    public @Nullable String client() {
        String name = request == null ? null : request.get(Request.CLIENT);
        return name != null
                ? rules.attributes().shown(Request.CLIENT, name)
                : request == null ? null : request.clientOrAddress();
    }

    /** Writes the headers of the response, whether the request is admitted or not. */
    public void writeHeaders(BiConsumer<CharSequence, CharSequence> header) {
        if (decision != null && (own || problem != null)) {
            guard.headers.write(decision, header);
        } else if (decision != null) {
            guard.headers.writeLimits(decision, header);
        }
        CorsHeaders.write(rules, origin, own || problem != null, header);
    }

    /** The names of the rules that have counted the request. */
    public Stream<String> countedBy() {
        return Stream.ofNullable(decision)
                .flatMap(made -> Stream.concat(made.receipts().stream(), made.unanswered().stream()))
                .filter(charge -> !charge.isBan())
                .map(charge -> charge.rule().name());
    }

    /** Whether a rule needs {@link #report} and {@link #release} to be called. */
    public boolean settlesLater() {
        return hold != null;
    }

    /** Takes in the response's status, the values of its headers by name, and that of its {@link #COST_HEADER}. */
    public void report(int status, Function<String, List<String>> headers, @Nullable String cost) {
        if (hold != null) {
            var unused = hold.report(new Response(status, headers), ReportedCost.parse(cost));
        }
    }

    /** Gives back an automatic slot early, for a framework that can {@link #report} a stream only at its end. */
    public void onResponseBegun(int status) {
        if (hold != null) {
            hold.releaseAuto(Response.of(status));
        }
    }

    /** Gives back the request's in-flight slots. A second call does nothing. */
    public void release() {
        if (hold != null) {
            var unused = hold.release();
        }
    }
}
