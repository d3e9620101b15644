/** The commands {@code validate} and {@code replay}. */
@NullMarked
package dev.sluice.server.cli;

import org.jspecify.annotations.NullMarked;
