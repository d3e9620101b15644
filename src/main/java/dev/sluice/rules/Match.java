package dev.sluice.rules;

import java.util.List;

/** Conditions that must all hold. */
record Match(List<Condition> conditions) {
    static final Match ALL = new Match(List.of());

    boolean test(Request request) {
        for (int i = 0; i < conditions.size(); i++) {
            if (!conditions.get(i).test(request)) {
                return false;
            }
        }
        return true;
    }

    Match without(Condition condition) {
        return new Match(conditions.stream().filter(other -> other != condition).toList());
    }
}
