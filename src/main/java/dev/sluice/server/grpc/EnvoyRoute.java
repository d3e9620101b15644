package dev.sluice.server.grpc;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.http.Problem;
import dev.sluice.rules.request.Request;
import dev.sluice.server.decision.Callers;
import dev.sluice.server.grpc.wire.Answer;
import dev.sluice.server.grpc.wire.Question;
import dev.sluice.server.transport.route.HttpCall;
import dev.sluice.server.transport.route.Route;
import dev.sluice.support.text.BadInputException;
import io.vertx.core.http.HttpHeaders;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.URLEncoder;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.zip.GZIPInputStream;
import org.jspecify.annotations.Nullable;

/**
 * Serves Envoy's rate limit method with minimal gRPC framing: one message each way, prefixed by a compression flag and
 * a length, and the status in a trailer. A general gRPC server would cost several times as much as the decision.
 */
public record EnvoyRoute(EnvoyService service, Callers callers) implements Route {
    public static final String PATH = "/envoy.service.ratelimit.v3.RateLimitService/ShouldRateLimit";

    private static final int PREFIX_BYTES = 5;
    private static final CharSequence CONTENT_TYPE = HttpHeaders.createOptimized("content-type");
    private static final CharSequence GRPC = HttpHeaders.createOptimized("application/grpc");
    private static final CharSequence STATUS = HttpHeaders.createOptimized("grpc-status");
    private static final CharSequence OK = HttpHeaders.createOptimized("0");

    private static final int INVALID_ARGUMENT = 3;
    private static final int PERMISSION_DENIED = 7;
    private static final int RESOURCE_EXHAUSTED = 8;
    private static final int UNAVAILABLE = 14;

    @Override
    public void serve(HttpCall call) {
        String type = call.head().headers().get("content-type");
        if (type == null
                || !type.startsWith("application/grpc")
                || !call.head().method().equals("POST")) {
            call.send(new Problem(415, "This route takes only gRPC calls"));
        } else if (!callers.allow(call.head().peer())) {
            fail(call, PERMISSION_DENIED, Callers.DENIED.cause());
        } else {
            call.readBody(body -> decide(call, body));
        }
    }

    private void decide(HttpCall call, byte @Nullable [] body) {
        if (body == null) {
            fail(call, RESOURCE_EXHAUSTED, "The message is larger than 64 KiB");
            return;
        }
        try {
            List<Request> requests =
                    service.requests(question(body), call.head().headers().get(Request.TRACEPARENT));

            call.await(service.decide(requests), failure -> fail(call, Problem.of(failure)), batch -> {
                if (batch.overall().failed()) {
                    fail(call, Problem.of(batch.overall()));
                } else {
                    send(call, service.answer(batch, requests));
                }
            });
        } catch (RuntimeException e) {
            fail(call, Problem.of(e));
        }
    }

    private static Question question(byte[] body) {
        if (body.length < PREFIX_BYTES || ByteBuffer.wrap(body).getInt(1) != body.length - PREFIX_BYTES) {
            throw new BadInputException("The call must have exactly one message");
        }
        try {
            if (body[0] == 0) {
                return Question.parser().parseFrom(body, PREFIX_BYTES, body.length - PREFIX_BYTES);
            }
            try (InputStream message = new GZIPInputStream(new ByteArrayInputStream(body, PREFIX_BYTES, body.length))) {
                byte[] unpacked = message.readNBytes(HttpCall.MAX_BODY_BYTES);
                if (message.read() >= 0) {
                    throw new BadInputException("The message is larger than 64 KiB");
                }
                return Question.parseFrom(unpacked);
            }
        } catch (IOException e) {
            throw new BadInputException("The message is malformed, or is compressed with something other than gzip");
        }
    }

    private static void send(HttpCall call, Answer answer) {
        byte[] message = answer.toByteArray();
        call.header(CONTENT_TYPE, GRPC);
        call.trailer(STATUS, OK);
        call.send(
                200,
                ByteBuffer.allocate(PREFIX_BYTES + message.length)
                        .putInt(1, message.length)
                        .put(PREFIX_BYTES, message)
                        .array());
    }

    private static void fail(HttpCall call, Problem problem) {
        fail(call, problem.status() == 400 ? INVALID_ARGUMENT : UNAVAILABLE, problem.cause());
    }

    /** Sends a gRPC error. It has no message body, so the status goes in the headers instead of a trailer. */
    private static void fail(HttpCall call, int status, String cause) {
        call.header(CONTENT_TYPE, GRPC);
        call.header(STATUS, Integer.toString(status));
        call.header("grpc-message", URLEncoder.encode(cause, UTF_8).replace("+", "%20"));
        call.send(200, new byte[0]);
    }
}
