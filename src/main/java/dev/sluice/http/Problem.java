package dev.sluice.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Plan;
import dev.sluice.rules.ErrorFormat;
import dev.sluice.rules.Rule;
import dev.sluice.rules.RuleSet;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.ProblemException;
import java.util.HexFormat;
import java.util.concurrent.CancellationException;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** An answer other than success: a status, and the cause as JSON. */
public final class Problem {
    private static final ThrottledLog LOG = new ThrottledLog(Problem.class);
    private static final Problem FULL = new Problem(503, "The rate limiter has no room for more counters");
    private static final Problem UNAVAILABLE = new Problem(503, "The rate limiter's store is unavailable");
    private static final Problem DRAINING = new Problem(503, "The rate limiter is shutting down");

    private static final Plan.Part<Problem> REFUSAL =
            new Plan.Part<>(plan -> of(plan.rule(), plan.rule().refusal()));

    private final int status;
    private final String cause;
    private final ErrorFormat format;
    private final @Nullable String rule;

    /** It is made when first needed, so that a limiter which sends no JSON loads no library for it. */
    private volatile byte @Nullable [] json;

    public Problem(int status, String cause) {
        this(status, cause, ErrorFormat.PLAIN, null);
    }

    private Problem(int status, String cause, ErrorFormat format, @Nullable String rule) {
        this.status = status;
        this.cause = cause;
        this.format = format;
        this.rule = rule;
    }

    private byte[] toJson() {
        String message = JsonText.quote(cause);
        return (switch (format) {
                    case PLAIN -> "{\"error\":" + message + "}";
                    case OPENAI ->
                        "{\"type\":\"error\",\"error\":{\"message\":" + message + ",\"type\":\"" + sdkType(status)
                                + "\",\"param\":null,\"code\":" + (rule == null ? "null" : JsonText.quote(rule)) + "}}";
                })
                .getBytes(UTF_8);
    }

    private static String sdkType(int status) {
        return switch (status) {
            case 401 -> "authentication_error";
            case 402 -> "billing_error";
            case 403 -> "permission_error";
            case 404 -> "not_found_error";
            case 429 -> "rate_limit_error";
            default -> status < 500 ? "invalid_request_error" : "api_error";
        };
    }

    /** The problem as these rules show it to clients. */
    public Problem under(RuleSet rules) {
        return format == rules.errors() ? this : new Problem(status, cause, rules.errors(), null);
    }

    /** Why a request was not admitted. */
    public static Problem of(Decision decision) {
        return switch (decision.verdict()) {
            case FULL -> FULL;
            case UNAVAILABLE -> UNAVAILABLE;
            case DRAINING -> DRAINING;
            case ADMITTED, REFUSED -> refusalOf(decision.refusing());
        };
    }

    private static Problem refusalOf(Charge charge) {
        Rule rule = charge.rule();
        return rule.metering().isMoney() ? of(rule, rule.refusalOf(charge.request())) : REFUSAL.of(charge.plan());
    }

    private static Problem of(Rule rule, Rule.Refusal refusal) {
        return new Problem(refusal.status(), refusal.message(), refusal.format(), rule.name());
    }

    /** Describes a mistake in the request, or else a fault in Sluice, which is also logged. */
    public static Problem of(Throwable failure) {
        if (failure instanceof BadInputException mistake) {
            return new Problem(400, mistake.getMessage());
        } else if (failure instanceof ProblemException chosen) {
            return new Problem(chosen.status, chosen.getMessage());
        }
        // A cancelled request is one whose client has hung up.
        if (!(failure instanceof CancellationException)) {
            LOG.error("A request failed", failure);
        }
        return new Problem(503, "The rate limiter failed");
    }

    public int status() {
        return status;
    }

    public String cause() {
        return cause;
    }

    /** The array is shared, and must not be changed. */
    public byte[] json() {
        byte[] made = json;
        if (made == null) {
            made = toJson();
            json = made;
        }
        return made;
    }

    /** The same JSON, fit for a header. */
    public String asciiJson() {
        String text = new String(json(), UTF_8);
        return text.chars().allMatch(c -> c <= '~')
                ? text
                : text.chars()
                        .mapToObj(c -> c > '~' ? "\\u" + HexFormat.of().toHexDigits((char) c) : Character.toString(c))
                        .collect(Collectors.joining());
    }
}
