/** Clocks and durations. */
@NullMarked
package dev.sluice.support.time;

import org.jspecify.annotations.NullMarked;
