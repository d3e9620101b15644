/** Writes explanations for people and for programs. */
@NullMarked
package dev.sluice.server.explain;

import org.jspecify.annotations.NullMarked;
