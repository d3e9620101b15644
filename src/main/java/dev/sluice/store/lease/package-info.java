/** Borrows tokens from a shared counter in batches, so that most requests need no round trip. */
@NullMarked
package dev.sluice.store.lease;

import org.jspecify.annotations.NullMarked;
