package dev.sluice.rules.match;

import dev.sluice.request.Request;
import java.util.List;

/** Conditions that must all hold, and the same in words. */
public final class Match {
    public static final Match ALL = new Match(List.of(), "");

    private final List<Condition> conditions;
    private final String text;

    public Match(List<Condition> conditions, String text) {
        this.conditions = List.copyOf(conditions);
        this.text = text;
    }

    /** For people. Long lists of values are cut short. */
    public String text() {
        return text;
    }

    public List<Condition> conditions() {
        return conditions;
    }

    public boolean test(Request request) {
        for (int i = 0; i < conditions.size(); i++) {
            if (!conditions.get(i).test(request)) {
                return false;
            }
        }
        return true;
    }

    Match without(Condition condition) {
        return new Match(conditions.stream().filter(other -> other != condition).toList(), text);
    }
}
