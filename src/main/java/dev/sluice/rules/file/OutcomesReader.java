package dev.sluice.rules.file;

import dev.sluice.rules.Outcomes;
import dev.sluice.rules.match.Glob;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Reads a {@code count-when} or a {@code count-unless} that describes responses. */
record OutcomesReader(YamlDocument document) {
    Outcomes read(String key, YamlNode node) {
        boolean counted = key.equals("count-when");
        List<Outcomes.Kind> kinds = new ArrayList<>();
        StringJoiner text = new StringJoiner(", or ", counted ? "counts only " : "counts all but ", "");
        for (YamlNode item : document.list(node)) {
            Map<String, YamlNode> parts = document.map(item, key, "status", "location", "sets-cookie");
            if (parts.isEmpty()) {
                break;
            }
            kinds.add(new Outcomes.Kind(
                    document.values(parts.get("status"), "status", OutcomesReader::statuses).stream()
                            .flatMap(List::stream)
                            .collect(Collectors.toUnmodifiableSet()),
                    document.values(parts.get("location"), "location", Glob::new),
                    document.values(parts.get("sets-cookie"), "sets-cookie", Glob::new)));
            text.add(parts.entrySet().stream().map(this::inWords).collect(Collectors.joining(" and ")));
        }
        if (kinds.size() < Math.max(1, document.list(node).size())) {
            document.mistake(
                    node,
                    key + " needs \"status\", \"location\" or \"sets-cookie\""
                            + (counted ? ", or else \"refused-by\"" : ""));
        }
        return new Outcomes(counted, kinds, text.toString());
    }

    private String inWords(Map.Entry<String, YamlNode> part) {
        return document.list(part.getValue()).stream()
                .map(value -> value instanceof YamlNode.Scalar scalar ? scalar.text() : "")
                .collect(Collectors.joining(" ", part.getKey() + " ", ""));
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
