/** Charges that are settled after their request has ended, by this process or by a caller who holds a token. */
@NullMarked
package dev.sluice.engine.hold;

import org.jspecify.annotations.NullMarked;
