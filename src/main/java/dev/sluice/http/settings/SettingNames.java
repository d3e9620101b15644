package dev.sluice.http.settings;

import dev.sluice.rules.match.Glob;
import dev.sluice.support.text.Words;
import io.quarkus.runtime.configuration.ConfigurationException;
import io.smallrye.config.EnvConfigSource;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeSet;
import java.util.logging.Logger;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.eclipse.microprofile.config.Config;
import org.eclipse.microprofile.config.spi.ConfigSource;

/** Finds the settings that start with {@code sluice} and that nothing reads. Ignoring one could leave a limit unenforced. */
public final class SettingNames {
    private static final Pattern OURS = Pattern.compile("(?i)sluice[._-].+|quarkus[._]redis[._](host|url|uri)");

    /** Kubernetes sets these for each Service whose name starts with {@code sluice}. */
    private static final Pattern SERVICE_VARIABLE =
            Pattern.compile(".*_(SERVICE_(HOST|PORT(_.+)?)|PORT_\\d+_(TCP|UDP|SCTP)(_.+)?)");

    private static final Pattern SERVICE_LINK = Pattern.compile("(tcp|udp|sctp)://.*");

    /** Words that people use for a word of a setting's name. */
    private static final Map<String, String> SYNONYMS =
            Map.of("config", "rules", "limit", "rules", "limits", "rules", "backend", "upstream", "valkey", "redis");

    private final List<String> known;

    /** In a known name, a star stands for a part that the user chooses. Those of Quarkus serve only as suggestions. */
    public SettingNames(List<String> known) {
        this.known = known;
    }

    /** Whether this is the value that Kubernetes gives to a variable such as {@code SLUICE_PORT}. */
    public static boolean isServiceLink(String value) {
        return SERVICE_LINK.matcher(value).matches();
    }

    /** Logs each unknown setting. Throws {@link ConfigurationException} for one that looks like a guess at a known one. */
    public void check(Config config) {
        for (ConfigSource source : config.getConfigSources()) {
            boolean variables = source instanceof EnvConfigSource;
            for (String name : new TreeSet<>(source.getPropertyNames())) {
                String spelling = variables ? asVariable(name) : name.replaceFirst("^%[^.]+\\.", "");
                // A source of variables lists each of them under a dotted name too.
                if (OURS.matcher(spelling).matches()
                        && !(variables && name.contains("."))
                        && !isKnown(spelling, variables)
                        && !(variables && isInjected(spelling, source.getValue(name)))) {
                    report(spelling, variables);
                }
            }
        }
    }

    /** Spells a setting's name as an environment variable. */
    public static String asVariable(String name) {
        return name.toUpperCase(Locale.ROOT).replaceAll("[.-]", "_");
    }

    private static boolean isInjected(String variable, String value) {
        return SERVICE_VARIABLE.matcher(variable).matches() || (variable.endsWith("_PORT") && isServiceLink(value));
    }

    private boolean isKnown(String name, boolean variable) {
        String withoutIndex = name.replaceFirst("\\[\\d+]$|_\\d+_$", "");
        return known.stream()
                .map(setting -> new Glob(variable ? asVariable(setting) : setting))
                .anyMatch(setting -> setting.matches(withoutIndex));
    }

    private void report(String name, boolean variable) {
        String unknown = "There is no setting " + Words.printable(name);
        Optional<String> meant =
                guess(name).map(setting -> (variable ? asVariable(setting) : setting).replace("*", "<name>"));
        if (meant.isPresent()) {
            throw new ConfigurationException(unknown + ". Did you mean " + meant.get() + "?");
        }
        Logger.getLogger("dev.sluice").warning(unknown + ", so it is ignored");
    }

    /** The known setting that has the most words in common with this name, if the likeness is no accident. */
    private Optional<String> guess(String name) {
        List<String> typed = words(name);
        // Synonyms make some settings equally like the name, so a mere slip in one of them comes first.
        return known.stream()
                .sorted(Comparator.comparing(setting -> !Words.isOneSlipApart(asVariable(name), asVariable(setting))))
                .filter(setting -> likeness(typed, words(setting)) > 0)
                .max(Comparator.comparingDouble(setting -> likeness(typed, words(setting))));
    }

    private static List<String> words(String name) {
        return Stream.of(name.replaceAll("(?<=[a-z])(?=[A-Z])", "_")
                        .toLowerCase(Locale.ROOT)
                        .split("[^a-z0-9]+", -1))
                .skip(1)
                .map(word -> SYNONYMS.getOrDefault(word, word))
                .toList();
    }

    private static double likeness(List<String> typed, List<String> meant) {
        if (Words.isOneSlipApart(String.join("", typed), String.join("", meant))) {
            return 2;
        }
        long shared = typed.stream()
                .filter(word -> meant.stream().anyMatch(other -> isLike(word, other)))
                .count();
        boolean related = shared >= Math.min(typed.size(), meant.size()) || isLike(typed.get(0), meant.get(0));
        return related ? (double) shared / (typed.size() + meant.size()) : 0;
    }

    /** Either word may be the start of the other, as with {@code mem} and {@code memory}. Short words such as host and port differ little. */
    private static boolean isLike(String one, String other) {
        int shorter = Math.min(one.length(), other.length());
        return one.equals(other)
                || (shorter > 4 && Words.isOneSlipApart(one, other))
                || (shorter > 2 && one.regionMatches(0, other, 0, shorter));
    }
}
