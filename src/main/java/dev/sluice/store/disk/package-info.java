/** Keeps the counters that are in memory on disk too, so that they survive a restart. */
@NullMarked
package dev.sluice.store.disk;

import org.jspecify.annotations.NullMarked;
