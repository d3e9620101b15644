/** Holds requests until they fit. */
@NullMarked
package dev.sluice.engine.queue;

import org.jspecify.annotations.NullMarked;
