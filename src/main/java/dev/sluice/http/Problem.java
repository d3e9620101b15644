package dev.sluice.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Plan;
import dev.sluice.rules.ErrorFormat;
import dev.sluice.rules.Rule;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.identity.CannotVerifyException;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.text.BadInputException;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpServerResponse;
import jakarta.ws.rs.core.MediaType;
import jakarta.ws.rs.core.Response;
import java.util.HexFormat;
import java.util.Locale;
import java.util.concurrent.CancellationException;
import org.jspecify.annotations.Nullable;

/** An answer other than success: a status, and the cause as JSON. */
public final class Problem {
    private static final ThrottledLog LOG = new ThrottledLog(Problem.class);
    private static final Problem FULL = new Problem(503, "The rate limiter has no room for more counters");
    private static final Problem UNAVAILABLE = new Problem(503, "The rate limiter's store is unavailable");
    private static final Problem DRAINING = new Problem(503, "The rate limiter is shutting down");

    private static final Plan.Part<Problem> REFUSAL = new Plan.Part<>(plan -> {
        Rule.Refusal refusal = plan.rule().refusal();
        return new Problem(
                refusal.status(),
                refusal.message(),
                refusal.format(),
                plan.rule().name());
    });

    private final int status;
    private final String cause;
    private final ErrorFormat format;
    private final byte[] json;

    public Problem(int status, String cause) {
        this(status, cause, ErrorFormat.PLAIN, null);
    }

    private Problem(int status, String cause, ErrorFormat format, @Nullable String rule) {
        this.status = status;
        this.cause = cause;
        this.format = format;
        String message = JsonText.quote(cause);
        this.json = (switch (format) {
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
            case ADMITTED, REFUSED -> REFUSAL.of(decision.refusing().plan());
        };
    }

    public static Problem of(int status) {
        String phrase = HttpResponseStatus.valueOf(status).reasonPhrase();
        return new Problem(status, phrase.charAt(0) + phrase.substring(1).toLowerCase(Locale.ROOT));
    }

    /** Describes a mistake in the request, or else a fault in Sluice, which is also logged. */
    public static Problem of(Throwable failure) {
        if (failure instanceof BadInputException mistake) {
            return new Problem(400, mistake.getMessage());
        } else if (failure instanceof ProblemException chosen) {
            return new Problem(chosen.status, chosen.getMessage());
        } else if (failure instanceof CannotVerifyException fault) {
            return new Problem(503, fault.getMessage());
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
        return json;
    }

    /** The same JSON, fit for a header. */
    public String asciiJson() {
        String text = new String(json, UTF_8);
        StringBuilder ascii = new StringBuilder(text.length());
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            if (c > '~') {
                ascii.append("\\u").append(HexFormat.of().toHexDigits(c));
            } else {
                ascii.append(c);
            }
        }
        return ascii.toString();
    }

    public void send(HttpServerResponse response) {
        var unused = response.setStatusCode(status)
                .putHeader(JsonText.CONTENT_TYPE, JsonText.MEDIA_TYPE)
                .end(Buffer.buffer(json));
    }

    public Response toResponse() {
        return Response.status(status)
                .type(MediaType.APPLICATION_JSON_TYPE)
                .entity(json)
                .build();
    }
}
