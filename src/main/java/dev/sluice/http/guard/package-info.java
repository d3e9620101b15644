/** What a web framework's filter needs to enforce {@code @RateLimited}. It depends on no framework. */
@NullMarked
package dev.sluice.http.guard;

import org.jspecify.annotations.NullMarked;
