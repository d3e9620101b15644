/** Counts what each rule has decided, for metrics, the dashboard and replay. */
@NullMarked
package dev.sluice.engine.stats;

import org.jspecify.annotations.NullMarked;
