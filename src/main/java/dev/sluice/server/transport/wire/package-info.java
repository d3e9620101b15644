/** Writes the parts of HTTP/1 messages that the main port and the proxy have in common. */
@NullMarked
package dev.sluice.server.transport.wire;

import org.jspecify.annotations.NullMarked;
