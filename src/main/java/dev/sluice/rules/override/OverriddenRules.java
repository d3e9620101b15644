package dev.sluice.rules.override;

import dev.sluice.rules.RuleSet;
import dev.sluice.rules.file.OverrideReader;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.Micros;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.logging.Logger;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Puts the file's rules and the overrides together, whenever either of them changes. */
public final class OverriddenRules {
    /** How often {@link #dropExpired} is meant to run. */
    public static final long POLL_MICROS = 100 * Micros.MILLI;

    private static final Logger LOG = Logger.getLogger(OverriddenRules.class.getName());

    /** An override, and why it does not fit the present rules if it does not. */
    public record Standing(
            StoredOverride override, @Nullable String problem) {}

    private final Consumer<RuleSet> enforce;
    private final Clock clock;
    private volatile RuleSet fileRules;
    private volatile List<Standing> standings = List.of();

    /** {@code enforce} gets each new combination. */
    public OverriddenRules(RuleSet fileRules, Consumer<RuleSet> enforce, Clock clock) {
        this.fileRules = fileRules;
        this.enforce = enforce;
        this.clock = clock;
    }

    public synchronized void followFile(RuleSet rules) {
        fileRules = rules;
        apply(overrides());
    }

    synchronized void follow(List<StoredOverride> newestFirst) {
        Instant now = now();
        List<StoredOverride> live = newestFirst.stream()
                .filter(override -> !override.hasExpired(now))
                .toList();
        if (!live.equals(overrides())) {
            apply(live);
        }
    }

    public synchronized void dropExpired() {
        follow(overrides());
    }

    private List<StoredOverride> overrides() {
        return standings.stream().map(Standing::override).toList();
    }

    private void apply(List<StoredOverride> overrides) {
        List<RuleSet.Addition> additions = new ArrayList<>();
        List<Standing> next = new ArrayList<>();
        for (StoredOverride override : overrides) {
            try {
                RuleSet.Addition addition = OverrideReader.read(fileRules, override.rule(), override.definition());
                Instant end = override.expiresAt();
                additions.add(
                        end == null ? addition : addition.until(end.toEpochMilli() * Micros.MILLI + 2 * POLL_MICROS));
                next.add(new Standing(override, null));
            } catch (BadInputException e) {
                next.add(new Standing(override, e.getMessage()));
            }
        }
        enforce.accept(fileRules.with(additions));
        logChanges(next);
        standings = List.copyOf(next);
    }

    /** The match and the note stay out of the log, because they name clients. */
    private void logChanges(List<Standing> next) {
        Set<Standing> before = Set.copyOf(standings);
        Set<String> ids =
                next.stream().map(standing -> standing.override().id()).collect(Collectors.toSet());
        for (Standing standing :
                next.stream().filter(each -> !before.contains(each)).toList()) {
            StoredOverride override = standing.override();
            if (standing.problem() == null) {
                Object limits = override.definition().get("limits");
                LOG.info(name(override) + " is in force"
                        + (limits == null ? "" : " with " + Words.printable(limits.toString()))
                        + (override.expiresAt() == null ? "" : " until " + override.expiresAt()));
            } else {
                LOG.warning(name(override)
                        + " does not fit the present rules, so it has no effect. The dashboard says why");
            }
        }
        overrides().stream()
                .filter(override -> !ids.contains(override.id()))
                .forEach(override ->
                        LOG.info(name(override) + (override.hasExpired(now()) ? " has expired" : " was ended")));
    }

    private static String name(StoredOverride override) {
        return "The override " + Words.printable(override.id()) + " of the rule " + Words.quote(override.rule());
    }

    Instant now() {
        return Instant.ofEpochMilli(clock.wallMicros() / Micros.MILLI);
    }

    RuleSet fileRules() {
        return fileRules;
    }

    /** The overrides that have not ended, newest first, which is their order of precedence. */
    public List<Standing> standings() {
        return standings;
    }
}
