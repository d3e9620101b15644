/** Replays logged requests against the limiter, and reports each rule's outcomes. */
@NullMarked
package dev.sluice.server.cli.replay;

import org.jspecify.annotations.NullMarked;
