package dev.sluice.rules.request;

import java.text.Normalizer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;

/**
 * Unicode's compatibility normalisation, in time that is proportional to the text. The JDK puts combining marks in order by
 * insertion, which is quadratic. So a text with a long run of marks is decomposed and sorted here first.
 */
final class Normalization {
    private static final int LONG_RUN = 16;

    private Normalization() {}

    static String nfkc(String text) {
        return Normalizer.normalize(hasLongRun(text) ? sorted(text) : text, Normalizer.Form.NFKC);
    }

    private static boolean hasLongRun(String text) {
        int run = 0;
        for (int i = 0, c; i < text.length() && run < LONG_RUN; i += Character.charCount(c)) {
            c = text.codePointAt(i);
            run = mayCombine(c) ? run + 1 : 0;
        }
        return run == LONG_RUN;
    }

    /** Two modifier letters of Japanese decompose into marks. */
    private static boolean mayCombine(int c) {
        int type = Character.getType(c);
        return type == Character.NON_SPACING_MARK
                || type == Character.COMBINING_SPACING_MARK
                || c == 0xff9e
                || c == 0xff9f;
    }

    private static String sorted(String text) {
        int[] typed = text.codePoints().toArray();
        StringBuilder decomposed = new StringBuilder();
        for (int at = 0; at < typed.length; at += LONG_RUN) {
            decomposed.append(Normalizer.normalize(
                    new String(typed, at, Math.min(LONG_RUN, typed.length - at)), Normalizer.Form.NFKD));
        }
        StringBuilder sorted = new StringBuilder(decomposed.length());
        Map<Integer, StringBuilder> runByRank = new TreeMap<>();
        Runnable endRun = () -> {
            runByRank.values().forEach(sorted::append);
            runByRank.clear();
        };
        decomposed.codePoints().forEach(c -> {
            Integer rank = Marks.RANKS.get(c);
            if (rank == null) {
                endRun.run();
                sorted.appendCodePoint(c);
            } else {
                runByRank.computeIfAbsent(rank, first -> new StringBuilder()).appendCodePoint(c);
            }
        });
        endRun.run();
        return sorted.toString();
    }

    /** The JDK does not tell a mark's combining class, but it shows the order of two marks by swapping them. */
    private static final class Marks {
        private static final int FIRST = 0x334;
        private static final int LAST = 0x345;

        /** Unicode has no mark with a class beyond its first two planes. */
        private static final int END = 0x20000;

        static final Map<Integer, Integer> RANKS = ranks();

        private static Map<Integer, Integer> ranks() {
            List<Integer> inOrder = IntStream.range(0, END)
                    .filter(c -> mayCombine(c) && Normalizer.isNormalized(Character.toString(c), Normalizer.Form.NFKD))
                    .filter(c -> swaps(c, FIRST) || swaps(LAST, c))
                    .boxed()
                    .sorted((one, other) -> swaps(one, other) ? 1 : swaps(other, one) ? -1 : 0)
                    .toList();
            Map<Integer, Integer> ranks = new HashMap<>();
            for (int i = 0, rank = 0; i < inOrder.size(); i++) {
                rank += i > 0 && swaps(inOrder.get(i), inOrder.get(i - 1)) ? 1 : 0;
                ranks.put(inOrder.get(i), rank);
            }
            return ranks;
        }

        private static boolean swaps(int first, int second) {
            return !Normalizer.isNormalized(
                    Character.toString(first) + Character.toString(second), Normalizer.Form.NFD);
        }
    }
}
