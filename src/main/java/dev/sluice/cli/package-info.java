/** The commands {@code validate} and {@code replay}. */
@NullMarked
package dev.sluice.cli;

import org.jspecify.annotations.NullMarked;
