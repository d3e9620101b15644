package dev.sluice.engine.decision;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Compares, searches and merges lists of charges. */
public final class ChargeLists {
    private ChargeLists() {}

    /** Whether both lists make the same demands on the same counters, in the same order. */
    public static boolean askTheSame(List<Charge> some, List<Charge> others) {
        boolean same = some.size() == others.size();
        for (int i = 0; same && i < some.size(); i++) {
            Charge one = some.get(i);
            Charge other = others.get(i);
            same = one.key().equals(other.key())
                    && one.cost() == other.cost()
                    && one.required() == other.required()
                    && one.hasRuleOf(other);
        }
        return same;
    }

    /** Whether the test holds for any of the charges. Unlike a stream, this allocates nothing. */
    public static boolean any(List<Charge> charges, Predicate<Charge> test) {
        for (int i = 0; i < charges.size(); i++) {
            if (test.test(charges.get(i))) {
                return true;
            }
        }
        return false;
    }

    /** Merges the charges on each counter into one, which has the greatest cost and the limits of them all. */
    public static List<Charge> oncePerCounter(Stream<Charge> charges) {
        return List.copyOf(
                charges.collect(Collectors.toMap(Charge::counter, charge -> charge, Charge::and, LinkedHashMap::new))
                        .values());
    }
}
