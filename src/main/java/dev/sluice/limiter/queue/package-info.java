/** Holds requests until they fit. */
@NullMarked
package dev.sluice.limiter.queue;

import org.jspecify.annotations.NullMarked;
