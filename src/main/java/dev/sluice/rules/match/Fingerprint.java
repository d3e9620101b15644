package dev.sluice.rules.match;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.request.Request;
import java.util.Comparator;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Stands for a credential in a match that is stored. It is the part that people may see, then {@code #} and a hash. */
public final class Fingerprint {
    private static final Pattern FORM = Pattern.compile("….{0,4}#[\\w-]{20}");

    /** Starts the name under which a remembered request has a credential's fingerprint. No header or rule can supply it, because it has a space. */
    private static final String REMEMBERED = "fingerprint of ";

    private Fingerprint() {}

    /**
     * Gives a remembered request a value in place of its credential, which the {@code conditions} judge as they would
     * that credential. {@code likeness} is what {@link #likeness} has returned for it.
     */
    public static void standIn(
            Request request,
            String attribute,
            String fingerprint,
            @Nullable String likeness,
            Stream<Condition> conditions) {
        CounterKey hash = hash(fingerprint);
        String value = Condition.OneOf.among(conditions, attribute)
                .flatMap(oneOf -> oneOf.values().stream())
                .filter(listed -> CounterKey.of(listed).equals(hash))
                .findFirst()
                .orElse(requireNonNullElse(likeness, fingerprint));
        request.set(attribute, value).set(REMEMBERED + attribute, fingerprint);
    }

    /** Text without any of the credential's secret, which matches the most specific of the wildcards that the credential matches. */
    public static Optional<String> likeness(String attribute, String credential, Stream<Condition> conditions) {
        return Condition.OneOf.among(conditions, attribute)
                .flatMap(oneOf -> oneOf.wildcards().stream())
                .filter(wildcard -> wildcard.matches(credential))
                .map(Glob::example)
                .max(Comparator.comparingInt(String::length));
    }

    static CounterKey hashOf(Request request, String attribute, String value) {
        String remembered = request.get(REMEMBERED + attribute);
        return remembered != null && isOne(remembered) ? hash(remembered) : CounterKey.of(value);
    }

    public static String of(String shown, String credential) {
        return shown + "#" + CounterKey.of(credential);
    }

    public static boolean isOne(String value) {
        return value.startsWith("…") && FORM.matcher(value).matches();
    }

    public static String hint(String fingerprint) {
        return fingerprint.substring(0, fingerprint.lastIndexOf('#'));
    }

    static CounterKey hash(String fingerprint) {
        return CounterKey.parse(fingerprint.substring(fingerprint.lastIndexOf('#') + 1));
    }
}
