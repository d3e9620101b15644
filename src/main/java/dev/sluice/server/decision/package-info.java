/** The routes that decide requests over HTTP, the JSON of their calls and answers, and who may use them. */
@NullMarked
package dev.sluice.server.decision;

import org.jspecify.annotations.NullMarked;
