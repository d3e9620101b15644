/** Serves the decision routes straight from Netty's decoders, without the router. */
@NullMarked
package dev.sluice.server.transport.direct;

import org.jspecify.annotations.NullMarked;
