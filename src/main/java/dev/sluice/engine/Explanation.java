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
 * What every rule makes of one request. It is made of the charges and the decision that a real request would have.
 *
 * @param findings in the order of the rules. A rule has two if servers read the request's path in two ways.
 */
public record Explanation(Decision decision, List<Finding> findings) {
    /** What one rule makes of the request. */
    public sealed interface Finding {
        Rule rule();
    }

    /**
     * The rule does not apply.
     *
     * @param attribute that of the first condition which failed, or null if the cause is another
     */
    public record Miss(Rule rule, @Nullable String attribute, String reason) implements Finding {}

    /**
     * The rule applies.
     *
     * @param receipt is null if the request is unlimited under the rule, or the counter cannot be read
     * @param requests the request in each of the readings of its path that chose the charge's terms
     */
    public record Hit(Charge charge, @Nullable Charge receipt, List<Request> requests) implements Finding {
        static Hit of(Charge charge, Decision decision) {
            return new Hit(
                    charge,
                    decision.receipts().stream()
                            .filter(receipt -> receipt.counter().equals(charge.counter()))
                            .findFirst()
                            .orElse(null),
                    List.of(charge.request()));
        }

        Hit readAs(List<Request> readings) {
            return new Hit(
                    charge,
                    receipt,
                    readings.stream()
                            .filter(reading -> rule().scope().match().test(reading) && !rule().excepts(reading))
                            .map(rule()::capture)
                            .filter(reading -> rule().per().key(reading).equals(charge.key()))
                            .toList());
        }

        @Override
        public Rule rule() {
            return charge.rule();
        }

        public List<Reading> readings() {
            return receipt == null ? List.of() : receipt.readings();
        }

        public boolean fits() {
            return receipt == null || receipt.waitMicros() == 0;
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
