package dev.sluice;

import java.util.ArrayDeque;
import java.util.Deque;
import org.junit.jupiter.api.AfterEach;

/** A test whose servers are stopped when it ends, the latest first. */
public abstract class StartsServers {
    private final Deque<AutoCloseable> running = new ArrayDeque<>();

    protected final <T extends AutoCloseable> T run(T server) {
        running.push(server);
        return server;
    }

    @AfterEach
    protected final void stopAll() throws Exception {
        while (!running.isEmpty()) {
            running.pop().close();
        }
    }
}
