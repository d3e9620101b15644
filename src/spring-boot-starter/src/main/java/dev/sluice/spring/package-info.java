/** Makes {@code @RateLimited} work on Spring MVC controllers. */
@NullMarked
package dev.sluice.spring;

import org.jspecify.annotations.NullMarked;
