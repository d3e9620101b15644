/** What a route and its call are, whichever transport carries them. */
@NullMarked
package dev.sluice.server.transport.route;

import org.jspecify.annotations.NullMarked;
