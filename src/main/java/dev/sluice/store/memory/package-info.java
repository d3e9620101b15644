/** Lock-free counters in this process, their expiry and their memory budget. */
@NullMarked
package dev.sluice.store.memory;

import org.jspecify.annotations.NullMarked;
