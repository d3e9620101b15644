/** The proxy's sockets, their TLS, and the flow of bytes between them. */
@NullMarked
package dev.sluice.server.proxy.io;

import org.jspecify.annotations.NullMarked;
