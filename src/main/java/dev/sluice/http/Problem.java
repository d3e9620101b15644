package dev.sluice.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Plan;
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

/** An answer other than success: a status, and the cause as JSON. */
public final class Problem {
    private static final ThrottledLog LOG = new ThrottledLog(Problem.class);
    private static final Problem FULL = new Problem(503, "The rate limiter has no room for more counters");
    private static final Problem UNAVAILABLE = new Problem(503, "The rate limiter's store is unavailable");
    private static final Problem DRAINING = new Problem(503, "The rate limiter is shutting down");

    private static final Plan.Part<Problem> REFUSAL = new Plan.Part<>(plan ->
            new Problem(plan.rule().refusal().status(), plan.rule().refusal().message()));

    private final int status;
    private final String cause;
    private final byte[] json;

    public Problem(int status, String cause) {
        this.status = status;
        this.cause = cause;
        this.json = ("{\"error\":\"" + JsonText.escape(cause) + "\"}").getBytes(UTF_8);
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
