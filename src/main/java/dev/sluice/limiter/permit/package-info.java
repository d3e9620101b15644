/** Charges that are settled after their request has ended, by this process or by a caller who holds a token. */
@NullMarked
package dev.sluice.limiter.permit;

import org.jspecify.annotations.NullMarked;
