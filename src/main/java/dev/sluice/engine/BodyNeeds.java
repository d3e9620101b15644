package dev.sluice.engine;

import java.util.Set;

/**
 * What must be read from a request's body for the rules that may apply to it.
 *
 * @param required the attributes that enforced rules use. The request is refused if its body leaves one of them
 *     ambiguous.
 * @param wanted the required attributes, plus those that only shadow rules use
 * @param tokens whether a rule has {@code cost: tokens} or {@code cost: price}
 */
public record BodyNeeds(Set<String> required, Set<String> wanted, boolean tokens) {}
