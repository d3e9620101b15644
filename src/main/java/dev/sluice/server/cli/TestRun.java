package dev.sluice.server.cli;

import dev.sluice.engine.Asking;
import dev.sluice.engine.Explainer;
import dev.sluice.engine.Explanation;
import dev.sluice.engine.Limiter;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.file.RuleTest;
import dev.sluice.server.explain.ExplanationText;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Runs one of a rules file's tests. */
final class TestRun {
    private TestRun() {}

    /** Runs the test, and returns the failure message followed by the explanation, or no lines if it passes. */
    static List<String> failure(RuleSet rules, RuleTest test) {
        Limiter limiter = EmptyLimiter.of(rules);
        Explainer explainer = new Explainer(limiter);
        try {
            Explanation first = explainer.explain(test.request()).join();
            List<String> meets = test.meets();
            Stream.ofNullable(meets).flatMap(List::stream).forEach(rules::rule);
            if (meets != null && !Set.copyOf(meets).equals(Set.copyOf(first.met()))) {
                return report("the request meets " + first.met() + ", not " + meets, first);
            }
            Long admits = test.admits();
            long admitted = 0;
            while (admits != null
                    && admitted <= admits
                    && limiter.decide(test.request(), Asking.AT_ONCE).join().allowed()) {
                admitted++;
            }
            return admits == null || admitted == admits
                    ? List.of()
                    : report(
                            admitted > admits
                                    ? "more than " + admits + " such requests are admitted"
                                    : admitted + " such requests are admitted, not " + admits,
                            explainer.explain(test.request()).join());
        } catch (BadInputException e) {
            return List.of("the test cannot be run: " + e.getMessage());
        }
    }

    private static List<String> report(String cause, Explanation explanation) {
        return Stream.concat(
                        Stream.of(Words.printable(cause)),
                        ExplanationText.lines(explanation).stream().map("  "::concat))
                .toList();
    }
}
