/** Plays logged requests to the limiter, and reports what the rules made of them. */
@NullMarked
package dev.sluice.server.cli.replay;

import org.jspecify.annotations.NullMarked;
