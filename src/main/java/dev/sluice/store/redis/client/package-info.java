/** Finds the primaries of a standalone, Sentinel or Cluster deployment, and connects to single servers. */
@NullMarked
package dev.sluice.store.redis.client;

import org.jspecify.annotations.NullMarked;
