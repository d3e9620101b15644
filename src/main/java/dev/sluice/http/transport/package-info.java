/** Everything that relies on the internals of Netty or Vert.x. */
@NullMarked
package dev.sluice.http.transport;

import org.jspecify.annotations.NullMarked;
