package dev.sluice.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.decision.Decision;
import dev.sluice.identity.VerifierBusyException;
import dev.sluice.rules.Rule;
import dev.sluice.util.BadInputException;
import dev.sluice.util.ThrottledLog;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.vertx.core.http.HttpServerResponse;
import jakarta.ws.rs.core.MediaType;
import jakarta.ws.rs.core.Response;
import java.util.HexFormat;
import java.util.Locale;
import java.util.concurrent.CancellationException;

/** An answer other than success: a status, and the cause as JSON. */
public record Problem(int status, String cause) {
    private static final ThrottledLog LOG = new ThrottledLog(Problem.class);

    /** Why a request was not admitted. */
    public static Problem of(Decision decision) {
        return switch (decision.verdict()) {
            case FULL -> new Problem(503, "The rate limiter has no room for more counters");
            case UNAVAILABLE -> new Problem(503, "The rate limiter's store is unavailable");
            case DRAINING -> new Problem(503, "The rate limiter is shutting down");
            case ADMITTED, REFUSED -> {
                Rule.Refusal refusal = decision.refusing().claim().rule().refusal();
                yield new Problem(refusal.status(), refusal.message());
            }
        };
    }

    public static Problem of(int status) {
        String phrase = HttpResponseStatus.valueOf(status).reasonPhrase();
        return new Problem(status, phrase.charAt(0) + phrase.substring(1).toLowerCase(Locale.ROOT));
    }

    /** The caller's mistake, or else Sluice's own, which is logged. */
    public static Problem of(Throwable failure) {
        if (failure instanceof BadInputException mistake) {
            return new Problem(400, mistake.getMessage());
        } else if (failure instanceof VerifierBusyException) {
            return new Problem(503, "Too many tokens are waiting to be verified");
        }
        // A cancelled request is one whose client has hung up.
        if (!(failure instanceof CancellationException)) {
            LOG.error("A request failed", failure);
        }
        return new Problem(503, "The rate limiter failed");
    }

    public String json() {
        return "{\"error\":\"" + JsonText.escape(cause) + "\"}";
    }

    /** The same JSON, fit for a header. */
    public String asciiJson() {
        StringBuilder ascii = new StringBuilder();
        json().chars()
                .forEach(c ->
                        ascii.append(c > '~' ? "\\u" + HexFormat.of().toHexDigits((char) c) : Character.toString(c)));
        return ascii.toString();
    }

    public void send(HttpServerResponse response) {
        var unused = response.setStatusCode(status)
                .putHeader(JsonText.CONTENT_TYPE, JsonText.MEDIA_TYPE)
                .end(json());
    }

    public Response toResponse() {
        return Response.status(status)
                .type(MediaType.APPLICATION_JSON_TYPE)
                .entity(json().getBytes(UTF_8))
                .build();
    }
}
