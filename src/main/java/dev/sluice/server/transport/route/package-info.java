/** The transport-independent interfaces for routes and their calls. */
@NullMarked
package dev.sluice.server.transport.route;

import org.jspecify.annotations.NullMarked;
