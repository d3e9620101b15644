package dev.sluice.api;

import static java.util.Objects.requireNonNull;

import java.net.URI;
import java.time.Duration;

/** Builds a client of a Sluice server. The server's {@code sluice.callers} must include this machine. */
public final class RemoteBuilder {
    private final URI server;
    private final WhenUnreachable whenUnreachable;
    private Duration timeout = Duration.ofSeconds(1);

    RemoteBuilder(URI server, WhenUnreachable whenUnreachable) {
        if (server.getHost() == null || !String.valueOf(server.getScheme()).matches("https?")) {
            throw new IllegalArgumentException("The server must be a URL such as http://localhost:8080");
        }
        this.server = server;
        this.whenUnreachable = requireNonNull(whenUnreachable, "whenUnreachable");
    }

    /** How long the server may take to answer, on top of any wait that a call asks for. The default is one second. */
    public RemoteBuilder timeout(Duration deadline) {
        timeout = checkedTimeout(deadline);
        return this;
    }

    static Duration checkedTimeout(Duration timeout) {
        if (timeout.compareTo(Duration.ofMillis(1)) < 0 || timeout.compareTo(Duration.ofHours(1)) > 0) {
            throw new IllegalArgumentException("A timeout must be from a millisecond to an hour");
        }
        return timeout;
    }

    /** Makes the client. It connects when it is first used. */
    public RateLimiter build() {
        return new RemoteLimiter(server, timeout, whenUnreachable);
    }
}
