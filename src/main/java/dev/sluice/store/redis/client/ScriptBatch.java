package dev.sluice.store.redis.client;

import io.vertx.redis.client.Command;
import io.vertx.redis.client.Request;
import io.vertx.redis.client.Response;

/** Several calls, as one run of the script. */
public interface ScriptBatch {
    /** {@code script} is the source for EVAL, and its hash for EVALSHA. */
    Request request(Command command, String script);

    /** Gives each call its part of the reply. */
    void complete(Response reply);
}
