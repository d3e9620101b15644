/** Counters that nodes share in Redis, leases on them, and what a node does while Redis is away. */
@NullMarked
package dev.sluice.store.redis;

import org.jspecify.annotations.NullMarked;
