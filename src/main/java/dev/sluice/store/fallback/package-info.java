/** Keeps limiting while the shared store is unavailable, and tells the store afterwards what was admitted. */
@NullMarked
package dev.sluice.store.fallback;

import org.jspecify.annotations.NullMarked;
