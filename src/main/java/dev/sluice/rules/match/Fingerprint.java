package dev.sluice.rules.match;

import dev.sluice.rules.limit.CounterKey;
import java.util.regex.Pattern;

/** Stands for a credential in a match that is stored. It is the part that people may see, then {@code #} and a hash. */
public final class Fingerprint {
    private static final Pattern FORM = Pattern.compile("….{0,4}#[\\w-]{20}");

    private Fingerprint() {}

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
