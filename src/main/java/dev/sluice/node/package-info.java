/** Puts the stores, the rules and the limiter together, and runs their background work. */
@NullMarked
package dev.sluice.node;

import org.jspecify.annotations.NullMarked;
