package dev.sluice.rules.file;

import dev.sluice.rules.Outcomes;
import dev.sluice.rules.file.yaml.YamlMap;
import dev.sluice.rules.file.yaml.YamlValue;
import dev.sluice.rules.match.Glob;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Reads a {@code count-when} or a {@code count-unless} that describes responses. */
final class OutcomesReader {
    private OutcomesReader() {}

    static Outcomes read(YamlValue outcomes) {
        boolean counted = outcomes.name().equals("count-when");
        List<YamlValue> items = outcomes.list();
        List<Outcomes.Kind> kinds = new ArrayList<>();
        StringJoiner text = new StringJoiner(", or ", counted ? "counts only " : "counts all but ", "");
        for (YamlValue item : items) {
            YamlMap parts = item.map(outcomes.name(), "status", "location", "sets-cookie");
            if (parts.entries().isEmpty()) {
                break;
            }
            kinds.add(new Outcomes.Kind(
                    parts.get("status").parseAll(OutcomesReader::statuses).stream()
                            .flatMap(List::stream)
                            .collect(Collectors.toUnmodifiableSet()),
                    parts.get("location").parseAll(Glob::new),
                    parts.get("sets-cookie").parseAll(Glob::new)));
            text.add(parts.entries().values().stream()
                    .map(OutcomesReader::inWords)
                    .collect(Collectors.joining(" and ")));
        }
        if (kinds.isEmpty() || kinds.size() < items.size()) {
            outcomes.mistake(outcomes.name() + " needs \"status\", \"location\" or \"sets-cookie\""
                    + (counted ? ", or else \"refused-by\"" : ""));
        }
        return new Outcomes(counted, kinds, text.toString());
    }

    private static String inWords(YamlValue part) {
        return part.list().stream().map(YamlValue::asTyped).collect(Collectors.joining(" ", part.name() + " ", ""));
    }

    private static List<Integer> statuses(String text) {
        if (text.matches("[1-5]\\d\\d")) {
            return List.of(Integer.valueOf(text));
        } else if (text.matches("(?i)[1-5]xx")) {
            int first = (text.charAt(0) - '0') * 100;
            return IntStream.range(first, first + 100).boxed().toList();
        }
        throw new BadInputException(Words.quote(text) + " is not a status such as 401, or a class such as 4xx");
    }
}
