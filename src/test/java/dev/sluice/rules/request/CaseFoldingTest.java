package dev.sluice.rules.request;

import static org.assertj.core.api.Assertions.assertThat;

import java.text.Normalizer;
import java.util.Locale;
import java.util.SplittableRandom;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Stored counters depend on the folded forms, so they are compared with their definitions on whole strings. */
class CaseFoldingTest {
    private static String fold(String text) {
        return text.toLowerCase(Locale.ROOT)
                .toUpperCase(Locale.ROOT)
                .toLowerCase(Locale.ROOT)
                .replace('ς', 'σ');
    }

    private static String foldName(String name) {
        String visible = Normalizer.normalize(name, Normalizer.Form.NFKC).replaceAll("[\\p{Cf}\\x85]", "");
        return Normalizer.normalize(fold(visible), Normalizer.Form.NFKC).strip();
    }

    static boolean differs(String text) {
        return !CaseFolding.fold(text).equals(fold(text))
                || !CaseFolding.foldName(text).equals(foldName(text));
    }

    @Test
    void everyCharacterFoldsAsItsDefinitionSays() {
        assertThat(IntStream.rangeClosed(0, Character.MAX_CODE_POINT)
                        .filter(c -> Character.isDefined(c) && Character.getType(c) != Character.PRIVATE_USE)
                        .filter(c -> differs("A" + Character.toString(c))))
                .isEmpty();
    }

    @Test
    void soDoMixturesOfLettersAndLongRunsOfMarks() {
        int[] marks = IntStream.rangeClosed(0, Character.MAX_CODE_POINT)
                .filter(c -> Character.getType(c) == Character.NON_SPACING_MARK
                        || Character.getType(c) == Character.COMBINING_SPACING_MARK)
                .toArray();
        int[] others = "aeΣςİıßǅᾳŉ 가ᄀ\u1161ｶﾞﾟﷺ𐐀\u200d\u0301\u0316\u0345\u0344\u0f73"
                .codePoints()
                .toArray();
        SplittableRandom random = new SplittableRandom(1);

        assertThat(IntStream.range(0, 3_000)
                        .mapToObj(i -> IntStream.range(0, 80)
                                .map(at -> random.nextInt(2 + i % 40) == 0
                                        ? others[random.nextInt(others.length)]
                                        : marks[random.nextInt(i % 2 == 0 ? 400 : marks.length)])
                                .mapToObj(Character::toString)
                                .collect(Collectors.joining()))
                        .filter(CaseFoldingTest::differs))
                .isEmpty();
    }
}
