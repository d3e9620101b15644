package dev.sluice.support.text;

import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.NoSuchFileException;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** How things are spelled for users, in files, JSON and messages. */
public final class Words {
    private static final Pattern NUMBER = Pattern.compile("-?(\\d{1,18}|\\d{1,3}(_\\d{3}){1,5})");

    private Words() {}

    /** Why a file could not be read or written. */
    public static String of(IOException failure) {
        if (failure instanceof NoSuchFileException) {
            return "no such file";
        }
        return failure instanceof AccessDeniedException
                ? "permission denied"
                : printable(String.valueOf(failure.getMessage()));
    }

    /** {@code TOKEN_BUCKET} is {@code token-bucket}. */
    public static String of(Enum<?> constant) {
        return constant.name().toLowerCase(Locale.ROOT).replace('_', '-');
    }

    /** Finds the constant with this spelling, or throws a message that lists the choices. */
    public static <E extends Enum<E>> E parse(String what, String word, E[] choices) {
        for (E choice : choices) {
            if (of(choice).equalsIgnoreCase(word)) {
                return choice;
            }
        }
        throw new BadInputException(what + " must be one of "
                + Arrays.stream(choices).map(Words::of).collect(Collectors.joining(", ")) + ", not " + quote(word));
    }

    /** Reads a whole number, which may be grouped as in {@code 1_000}, or throws a message that gives the range. */
    public static long number(String what, String text, long min, long max) {
        if (NUMBER.matcher(text.strip()).matches()) {
            long number = Long.parseLong(text.strip().replace("_", ""));
            if (number >= min && number <= max) {
                return number;
            }
        }
        throw new BadInputException(
                what + " must be a whole number from " + min + " to " + max + ", not " + quote(text));
    }

    /** Quotes a user's text for a message: short, and with nothing that a log or terminal would act on. */
    public static String quote(String text) {
        return '"' + printable(text.length() > 60 ? text.substring(0, 60) + "..." : text) + '"';
    }

    /** Replaces control and formatting characters with their escapes. */
    public static String printable(String text) {
        StringBuilder out = new StringBuilder();
        text.codePoints().forEach(c -> {
            switch (Character.getType(c)) {
                case Character.CONTROL,
                        Character.FORMAT,
                        Character.SURROGATE,
                        Character.LINE_SEPARATOR,
                        Character.PARAGRAPH_SEPARATOR ->
                    out.append("\\u").append(HexFormat.of().toHexDigits((long) c, c > Character.MAX_VALUE ? 5 : 4));
                default -> out.appendCodePoint(c);
            }
        });
        return out.toString();
    }

    /** One slip is a letter that is added, left out or replaced, or two neighbours that are swapped. */
    public static boolean isOneSlipApart(String typed, String meant) {
        if (Math.min(typed.length(), meant.length()) < 3) {
            // Nearly any two short names are, such as id and ip.
            return typed.equals(meant + "s");
        }
        int same = 0;
        while (same < Math.min(typed.length(), meant.length()) && typed.charAt(same) == meant.charAt(same)) {
            same++;
        }
        String one = typed.substring(same);
        String other = meant.substring(same);
        boolean swapped = one.length() > 1 && other.equals("" + one.charAt(1) + one.charAt(0) + one.substring(2));
        return swapped
                || rest(one).equals(other)
                || one.equals(rest(other))
                || rest(one).equals(rest(other));
    }

    private static String rest(String text) {
        return text.substring(Math.min(1, text.length()));
    }
}
