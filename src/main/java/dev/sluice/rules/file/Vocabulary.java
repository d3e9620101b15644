package dev.sluice.rules.file;

import dev.sluice.rules.Attributes;
import dev.sluice.rules.file.yaml.YamlValue;
import dev.sluice.rules.request.CaseFolding;
import dev.sluice.rules.request.Request;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/** Keeps track of the attribute names that a file uses, and warns of those that nothing seems to supply. */
final class Vocabulary {
    private final Set<String> known = new TreeSet<>(Attributes.BUILT_IN);
    private final Set<String> used = new HashSet<>();
    private final Set<String> confirmed = new HashSet<>(Attributes.BUILT_IN);

    /** {@code listed} has the names under {@code attributes}, which are therefore spelled as they were meant. */
    Vocabulary(Collection<String> supplied, Collection<String> listed) {
        known.addAll(supplied);
        known.addAll(listed);
        known.addAll(List.of(Request.DOMAIN, Request.LISTENER, Request.ROUTE, Request.BASIC_USER));
        confirmed.addAll(listed);
    }

    /** Checks a name's spelling, and returns its usual form. Throws {@link BadInputException}. */
    static String name(String name) {
        String lower = CaseFolding.lower(name);
        if (!lower.equals(name) && (Attributes.BUILT_IN.contains(lower) || lower.equals("global"))) {
            throw new BadInputException("write " + Words.quote(name) + " in lower case");
        } else if (name.equals(Request.COOKIE) || (name.startsWith(Request.BODY) && name.matches(".*\\.(\\..*)?"))) {
            throw new BadInputException("the attribute " + Words.quote(name) + " needs a name after each dot");
        } else if (name.contains(",")) {
            throw new BadInputException("write several attributes as a list, such as [client, api]");
        } else if (name.matches(".*[\\h\\p{Cf}].*")) {
            throw new BadInputException(
                    "the attribute " + Words.quote(name) + " has a space, or an invisible character, in it");
        }
        return name.replaceFirst("^" + Request.REMOTE_ADDRESS + "(?=/|$)", Request.IP);
    }

    /** Notes that a rule matches or counts by this attribute. {@code alsoKnown} has further names that it may use. */
    void use(YamlValue place, String name, Set<String> alsoKnown) {
        used.add(name);
        if (known.contains(name)
                || alsoKnown.contains(name)
                || Stream.of(Request.QUERY, Request.COOKIE, Request.BODY).anyMatch(name::startsWith)) {
            return;
        }
        Optional<String> meant = Stream.of(known, alsoKnown, Set.of(Request.REMOTE_ADDRESS))
                .flatMap(Set::stream)
                .filter(other -> Words.isOneSlipApart(name, other))
                .findFirst();
        String advice = meant.map(Vocabulary::didYouMean).orElse("; if callers send it, list it under attributes");
        place.warn("nothing supplies the attribute " + Words.quote(name) + advice, meant.isPresent());
    }

    private static String didYouMean(String meant) {
        return "; did you mean " + Words.quote(meant) + "? If not, list it under attributes";
    }

    /** The warning for an attribute that is supplied, if the rules do not use it but use one that is nearly the same. */
    Optional<String> slipIn(String supplied) {
        return used.contains(supplied) || confirmed.contains(supplied)
                ? Optional.empty()
                : known.stream()
                        .filter(other -> used.contains(other) && Words.isOneSlipApart(supplied, other))
                        .findFirst()
                        .map(meant -> "the rules never use the attribute " + Words.quote(supplied) + didYouMean(meant));
    }

    void warnOfSlip(YamlValue place, String supplied) {
        slipIn(supplied).ifPresent(cause -> place.warn(cause, true));
    }

    Set<String> known() {
        return known;
    }

    Set<String> used() {
        return used;
    }
}
