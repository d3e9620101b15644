package dev.sluice.server.transport.route;

import dev.sluice.http.Problem;
import dev.sluice.http.RequestHead;
import dev.sluice.http.Requester;
import dev.sluice.http.vertx.Answers;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One request to a {@link Route}, and the means to answer it. All of it runs on one event loop. */
public interface HttpCall extends Requester {
    int MAX_BODY_BYTES = 64 * 1024;

    RequestHead head();

    /** Hands over the whole body, or null if it is longer than {@link #MAX_BODY_BYTES}. */
    void readBody(Consumer<byte @Nullable []> action);

    /** Frees the long headers of a request that has to wait and will not need them again. */
    void dropLongHeaders();

    void header(CharSequence name, CharSequence value);

    /** Adds a header that follows the body. Over HTTP/1 it is an ordinary header, because proxies drop trailers there. */
    void trailer(CharSequence name, CharSequence value);

    /** Ends the call. Nothing is sent if the caller has hung up. */
    void send(int status, byte[] body);

    default void sendJson(int status, byte[] json) {
        header(Answers.CONTENT_TYPE, Answers.JSON);
        send(status, json);
    }

    default void send(Problem problem) {
        sendJson(problem.status(), problem.json());
    }

    /** Sends the error response for a failure, whether the caller or Sluice caused it. */
    default void fail(Throwable failure) {
        send(Problem.of(failure));
    }

    /** Reads a JSON body whatever its content type says, because {@code curl -d} labels JSON as a form. */
    default void readJson(Consumer<byte[]> action) {
        readBody(body -> {
            try {
                if (body == null) {
                    send(new Problem(413, "The body is larger than 64 KiB"));
                } else {
                    action.accept(body);
                }
            } catch (RuntimeException e) {
                fail(e);
            }
        });
    }
}
