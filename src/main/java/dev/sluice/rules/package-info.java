/** Reads and validates the rules, and says which counters a request touches. */
@NullMarked
package dev.sluice.rules;

import org.jspecify.annotations.NullMarked;
