/** Small helpers that know nothing of rate limiting: text for people, background threads and logging. */
@NullMarked
package dev.sluice.util;

import org.jspecify.annotations.NullMarked;
