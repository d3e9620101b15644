/** Bounds what a peer can make Sluice hold, which takes the internals of Netty and Vert.x. */
@NullMarked
package dev.sluice.http.transport;

import org.jspecify.annotations.NullMarked;
