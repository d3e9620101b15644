/** The rate limiting algorithms, as pure functions of a counter's state and the time. */
@NullMarked
package dev.sluice.store.algorithm;

import org.jspecify.annotations.NullMarked;
