package dev.sluice.store.redis;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.support.io.Hashes;
import dev.sluice.support.time.Clock;
import io.vertx.redis.client.Command;
import io.vertx.redis.client.Request;
import java.util.HexFormat;

/** The one script that reads and writes counters, and an estimate of the clock that it runs on. */
final class Script {
    private final String source;
    private final String sha1;
    private final Clock clock;
    private volatile long aheadMicros;

    Script(String source, Clock clock) {
        this.source = source;
        this.sha1 = HexFormat.of().formatHex(Hashes.digest("SHA-1").digest(source.getBytes(UTF_8)));
        this.clock = clock;
    }

    /** Begins a call that also loads the script. */
    Request bySource() {
        return Request.cmd(Command.EVAL).arg(source);
    }

    /** Begins a call that fails with NOSCRIPT unless the server has loaded the script. */
    Request byHash() {
        return Request.cmd(Command.EVALSHA).arg(sha1);
    }

    long nowMicros() {
        return clock.nowMicros() + aheadMicros;
    }

    /** Corrects the estimate after the script has found it too far off. */
    void learnTime(long redisMicros) {
        aheadMicros = redisMicros - clock.nowMicros();
    }
}
