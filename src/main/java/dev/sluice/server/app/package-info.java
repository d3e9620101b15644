/** Configuration, wiring and {@code main}. Nothing imports this package. */
@NullMarked
package dev.sluice.server.app;

import org.jspecify.annotations.NullMarked;
