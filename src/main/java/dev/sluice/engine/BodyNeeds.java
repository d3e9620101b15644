package dev.sluice.engine;

import java.util.Set;

/**
 * What the rules that a request may meet want to know about its body.
 *
 * @param required the attributes that an enforced rule looks at. A body that leaves one of them in doubt is refused.
 * @param wanted those, and the attributes that only shadow rules look at
 * @param tokens whether a rule has {@code cost: tokens}
 */
public record BodyNeeds(Set<String> required, Set<String> wanted, boolean tokens) {}
