/** Decides who may still create counters when a store's memory runs short. */
@NullMarked
package dev.sluice.store.flood;

import org.jspecify.annotations.NullMarked;
