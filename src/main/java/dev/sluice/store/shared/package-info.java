/** What every shared store needs: transactions, the refusal cache, membership, and the fallback for outages. */
@NullMarked
package dev.sluice.store.shared;

import org.jspecify.annotations.NullMarked;
