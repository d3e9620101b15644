/** Charges that are settled after their request has ended, by this process or by a caller that holds a permit. */
@NullMarked
package dev.sluice.engine.hold;

import org.jspecify.annotations.NullMarked;
