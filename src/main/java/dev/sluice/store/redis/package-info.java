/** Keeps shared counters in Redis: the key format, and the batched and routed calls to the Lua script. */
@NullMarked
package dev.sluice.store.redis;

import org.jspecify.annotations.NullMarked;
