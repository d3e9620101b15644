/** Memcached as a shared store. The algorithms run on the node, and their state is written by compare-and-swap. */
@NullMarked
package dev.sluice.store.memcached;

import org.jspecify.annotations.NullMarked;
