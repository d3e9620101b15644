/** Reaches the right Redis primary with deadlines and batching, in standalone, Sentinel and Cluster deployments. */
@NullMarked
package dev.sluice.store.redis.client;

import org.jspecify.annotations.NullMarked;
