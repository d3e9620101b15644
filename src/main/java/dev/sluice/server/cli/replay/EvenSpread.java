package dev.sluice.server.cli.replay;

import dev.sluice.rules.Rule;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.limit.Algorithm;
import dev.sluice.rules.limit.QuotaCalendar;
import dev.sluice.rules.request.Request;
import dev.sluice.server.cli.log.LogLine;
import dev.sluice.support.time.Micros;
import java.util.ArrayList;
import java.util.List;

/**
 * Replays a log a second time, with each second's requests spread evenly over that second. In a log with whole-second
 * timestamps they all arrive at the same instant, which a token bucket or a short window treats as a burst.
 */
public final class EvenSpread {
    /** A second with more requests than this is spread as if it had only these. */
    private static final int MAX_HELD = 200_000;

    private final Playback playback;
    private final List<Request> second = new ArrayList<>();
    private long secondMicros;

    public EvenSpread(Playback playback) {
        this.playback = playback;
    }

    /** Whether spreading can matter for these rules. Windows of whole seconds give much the same result either way. */
    public static boolean matters(RuleSet rules) {
        return rules.rules().stream()
                .map(Rule::spec)
                .anyMatch(spec -> spec.algorithm() == Algorithm.TOKEN_BUCKET
                        || spec.windows().stream()
                                .anyMatch(window -> !QuotaCalendar.followsZone(window) && window % Micros.SECOND != 0));
    }

    public void play(Request request, LogLine line) {
        if (line.timeMicros() != secondMicros || second.size() == MAX_HELD) {
            flush();
            secondMicros = line.timeMicros();
        }
        if (line.wholeSecond()) {
            second.add(request);
        } else {
            playback.play(request, line.timeMicros(), line.number());
        }
    }

    private void flush() {
        for (int i = 0; i < second.size(); i++) {
            playback.play(second.get(i), secondMicros + i * Micros.SECOND / second.size(), 0);
        }
        second.clear();
    }

    public Totals finish() {
        flush();
        return playback.finish();
    }
}
