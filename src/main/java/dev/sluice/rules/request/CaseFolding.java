package dev.sluice.rules.request;

import java.text.Normalizer;
import java.util.Locale;
import java.util.regex.Pattern;

/** Gives text that differs only in letter case, or in how it was typed, one form. */
public final class CaseFolding {
    private static final Pattern INVISIBLE = Pattern.compile("[\\p{Cf}\\x85]");

    private CaseFolding() {}

    /** Upper case comes first so that, for example, {@code ß} and {@code ss} end up the same. */
    public static String fold(String text) {
        return isAscii(text)
                ? text.toLowerCase(Locale.ROOT)
                : text.toLowerCase(Locale.ROOT)
                        .toUpperCase(Locale.ROOT)
                        .toLowerCase(Locale.ROOT)
                        .replace('ς', 'σ');
    }

    /** Also trims the name, drops invisible characters, and applies Unicode's compatibility normalisation. */
    public static String foldName(String name) {
        if (isAscii(name)) {
            return fold(name).strip();
        }
        String visible = INVISIBLE
                .matcher(Normalizer.normalize(name, Normalizer.Form.NFKC))
                .replaceAll("");
        return Normalizer.normalize(fold(visible), Normalizer.Form.NFKC).strip();
    }

    public static boolean isAscii(String text) {
        for (int i = 0; i < text.length(); i++) {
            if (text.charAt(i) > 0x7f) {
                return false;
            }
        }
        return true;
    }
}
