/** Works on connections and event loops beneath Vert.x, above all to bound what a peer can make Sluice hold. */
@NullMarked
package dev.sluice.server.transport;

import org.jspecify.annotations.NullMarked;
