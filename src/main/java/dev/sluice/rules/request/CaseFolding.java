package dev.sluice.rules.request;

import java.text.Normalizer;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntPredicate;
import java.util.function.IntUnaryOperator;
import java.util.regex.Pattern;

/**
 * Gives text that differs only in letter case, or in how it was typed, one form. Stored counters depend on these forms.
 *
 * <p>Each letter is converted by itself, because the JDK takes quadratic time over a string of letters such as {@code Σ} or {@code ß}.
 */
public final class CaseFolding {
    /** The folded form of each letter that has been seen. Unicode has only a few thousand letters with a case. */
    private static final Map<Integer, String> FOLDED = new ConcurrentHashMap<>();

    private static final int NEXT_LINE = 0x85;

    /** Other marks stay, because in scripts such as Devanagari and Thai they are the vowels. */
    private static final Pattern ACCENTS = Pattern.compile(
            "[\\u0300-\\u036f\\u1ab0-\\u1aff\\u1dc0-\\u1dff\\u20d0-\\u20ff\\ufe00-\\ufe0f\\ufe20-\\ufe2f]");

    private static final String STROKED = "øłđðħŧ";
    private static final String UNSTROKED = "olddht";

    private CaseFolding() {}

    public static String fold(String text) {
        if (isAscii(text)) {
            return text.toLowerCase(Locale.ROOT);
        }
        StringBuilder folded = new StringBuilder(text.length());
        text.codePoints().forEach(c -> {
            if (Character.isLowerCase(c) || Character.isUpperCase(c) || Character.isTitleCase(c)) {
                folded.append(FOLDED.computeIfAbsent(c, CaseFolding::foldLetter));
            } else {
                folded.appendCodePoint(c);
            }
        });
        return folded.toString();
    }

    /** Going through upper case makes, for example, {@code ß} and {@code ss} the same. */
    private static String foldLetter(int letter) {
        return Character.toString(letter)
                .toLowerCase(Locale.ROOT)
                .toUpperCase(Locale.ROOT)
                .toLowerCase(Locale.ROOT)
                .replace('ς', 'σ');
    }

    /** Also trims the name, drops invisible characters, and applies Unicode's compatibility normalisation. */
    public static String foldName(String name) {
        if (isAscii(name)) {
            return fold(name).strip();
        }
        String visible =
                without(Normalization.nfkc(name), c -> c == NEXT_LINE || Character.getType(c) == Character.FORMAT);
        return Normalization.nfkc(fold(visible)).strip();
    }

    /** Like {@link #foldName}, and also takes accents and strokes off the letters, as many databases do when they compare. */
    public static String foldAccents(String name) {
        String folded = foldName(name);
        if (isAscii(folded)) {
            return folded;
        }
        String bare = ACCENTS.matcher(Normalizer.normalize(folded, Normalizer.Form.NFD))
                .replaceAll("");
        String plain = map(bare, c -> STROKED.indexOf(c) < 0 ? c : UNSTROKED.charAt(STROKED.indexOf(c)));
        return Normalization.nfkc(plain.replace("æ", "ae").replace("œ", "oe")).strip();
    }

    public static String lower(String text) {
        return isAscii(text) ? text.toLowerCase(Locale.ROOT) : map(text, Character::toLowerCase);
    }

    public static String upper(String text) {
        return isAscii(text) ? text.toUpperCase(Locale.ROOT) : map(text, Character::toUpperCase);
    }

    private static String map(String text, IntUnaryOperator change) {
        int[] changed = text.codePoints().map(change).toArray();
        return new String(changed, 0, changed.length);
    }

    /** The text without the code points that pass the test. */
    public static String without(String text, IntPredicate unwanted) {
        StringBuilder rest = new StringBuilder(text.length());
        for (int i = 0, c; i < text.length(); i += Character.charCount(c)) {
            c = text.codePointAt(i);
            if (!unwanted.test(c)) {
                rest.appendCodePoint(c);
            }
        }
        return rest.length() == text.length() ? text : rest.toString();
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
