package dev.sluice.engine;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Reading;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.rules.Rule;
import dev.sluice.rules.request.Request;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How each rule treats one request, based on the charges and the decision that a real request would get.
 *
 * @param findings the findings in rule order. A rule has two if servers may interpret the request's path in two ways.
 */
public record Explanation(Decision decision, List<Finding> findings) {
    /** How one rule treats the request. */
    public sealed interface Finding {
        Rule rule();
    }

    /**
     * The rule does not apply.
     *
     * @param attribute the attribute of the first condition that failed, or null if the rule was skipped for another
     *     reason
     */
    public record Miss(Rule rule, @Nullable String attribute, String reason) implements Finding {}

    /**
     * The rule applies.
     *
     * @param readings empty if the rule leaves the request unlimited, or if the counter cannot be read
     * @param requests the request under each interpretation of its path that contributed to this charge
     */
    public record Hit(Charge charge, List<Reading> readings, List<Request> requests) implements Finding {
        static Hit of(Charge charge, Decision decision) {
            return new Hit(
                    charge,
                    decision.receipts().stream()
                            .filter(receipt -> receipt.counter().equals(charge.counter()))
                            .findFirst()
                            .map(Charge::readings)
                            .orElse(List.of()),
                    List.of(charge.request()));
        }

        Hit readAs(List<Request> interpretations) {
            return new Hit(
                    charge,
                    readings,
                    interpretations.stream()
                            .filter(request -> rule().scope().match().test(request) && !rule().excepts(request))
                            .map(rule()::capture)
                            .filter(request -> rule().per().key(request).equals(charge.key()))
                            .toList());
        }

        @Override
        public Rule rule() {
            return charge.rule();
        }

        public boolean fits() {
            return readings.stream().allMatch(reading -> reading.waitMicros() == 0);
        }
    }

    /** Whether the finding is a ban that would be charged for this request's refusal. */
    public boolean countsRefusal(Finding finding) {
        return finding instanceof Hit ban
                && ban.fits()
                && decision.verdict() == Verdict.REFUSED
                && Bans.counts(ban.charge(), decision);
    }

    /** The names of the rules that apply. */
    public List<String> met() {
        return findings.stream()
                .filter(Hit.class::isInstance)
                .map(finding -> finding.rule().name())
                .distinct()
                .toList();
    }
}
