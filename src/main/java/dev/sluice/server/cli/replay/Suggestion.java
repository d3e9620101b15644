package dev.sluice.server.cli.replay;

import dev.sluice.rules.RuleSet;
import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.rules.limit.Limit;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.function.IntToLongFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** Chooses limits from the demand in a log, and writes them as a rules file whose comments say what they would refuse. */
public final class Suggestion {
    /** A suggested limit leaves room for twice the demand that it is based on. */
    private static final int HEADROOM = 2;

    private record Draft(String name, String per, String window, String purpose) {
        boolean isGlobal() {
            return per.equals("global");
        }

        String yaml(long count) {
            return "  - name: %s\n    per: %s\n    limits: %s/%s\n    shadow: true\n"
                    .formatted(name, per, count, window);
        }
    }

    private static final List<Draft> DRAFTS = List.of(
            new Draft("client-burst", "client", "10s", "Stops one client's burst."),
            new Draft("client-hourly", "client", "hour", "Stops one client that keeps on for long."),
            new Draft("everyone", "global", "10s", "Caps all clients together."));

    private Suggestion() {}

    /** {@code replay} plays the whole log under the rules that it is given. It is called twice. */
    public static String of(Function<RuleSet, Totals> replay) {
        Totals measured = replay.apply(rules(index -> 0));
        if (measured.requests() == 0) {
            throw new BadInputException("The log has no requests from which to suggest limits");
        }
        IntToLongFunction counts = index -> {
            Demand.Window demand =
                    measured.rules().get(index).demand().windows().get(0);
            return roundUp(HEADROOM * demand.percentile99());
        };
        Totals tried = replay.apply(rules(counts));
        StringBuilder file = new StringBuilder("""
                # These limits are suggested from %s requests. Each is a round number, at least twice what 99%% of
                # the clients, or all of them together, asked for in their busiest window.
                # A shadow rule refuses nothing. Remove "shadow: true" to enforce it.
                rules:
                """.formatted(Report.number(tried.requests())));
        for (int i = 0; i < DRAFTS.size(); i++) {
            Draft draft = DRAFTS.get(i);
            file.append(comment(draft, tried.rules().get(i), tried)).append(draft.yaml(counts.applyAsLong(i)));
        }
        return file.toString();
    }

    private static RuleSet rules(IntToLongFunction counts) {
        return RuleSetReader.parse(IntStream.range(0, DRAFTS.size())
                .mapToObj(i -> DRAFTS.get(i).yaml(counts.applyAsLong(i)))
                .collect(Collectors.joining("", "rules:\n", "")));
    }

    private static String comment(Draft draft, Totals.OfRule result, Totals all) {
        Demand.Summary demand = result.demand();
        Demand.Window window = demand.windows().get(0);
        String requests = share(result.refused(), all.requests(), "requests");
        String peak = Report.number(window.greatest()) + " in " + Limit.windowName(window.micros());
        String client =
                window.busiest().isEmpty() ? "the one without a name or an address" : Words.quote(window.busiest());
        return "  # " + draft.purpose() + "\n  # It would have refused " + requests
                + (draft.isGlobal()
                        ? ".\n  # At their busiest, they asked for " + peak
                        : ", from " + (demand.sampled() ? "about " : "")
                                + share(demand.refusedClients(), demand.clients(), "clients")
                                + ".\n  # The busiest client was " + client + ", with " + peak)
                + ".\n";
    }

    private static String share(long part, long whole, String what) {
        return String.format(
                Locale.ROOT, "%,d of %,d %s (%.2f%%)", part, whole, what, 100.0 * part / Math.max(1, whole));
    }

    /** Returns the least of 10, 20, 30, 50, 100, 200, 300 and so on that is not below the count. */
    private static long roundUp(long count) {
        return LongStream.iterate(10, power -> power <= Limit.MAX_COUNT, power -> 10 * power)
                .flatMap(power -> LongStream.of(power, 2 * power, 3 * power, 5 * power))
                .filter(round -> round >= Math.min(count, Limit.MAX_COUNT))
                .findFirst()
                .orElseThrow();
    }
}
