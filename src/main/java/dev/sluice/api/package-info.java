/** The public interface of the Java library. Start at {@link dev.sluice.api.RateLimiter}. Apart from {@code dev.sluice.http.RateLimited}, every other package is internal and can change in any release. */
@NullMarked
package dev.sluice.api;

import org.jspecify.annotations.NullMarked;
