/** The vocabulary of rate limiting, and the interface that every store implements. */
@NullMarked
package dev.sluice.core;

import org.jspecify.annotations.NullMarked;
