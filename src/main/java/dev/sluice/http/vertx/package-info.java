/** Adapts Vert.x's requests and responses, so that the rest of the HTTP code also runs without Vert.x. */
@NullMarked
package dev.sluice.http.vertx;

import org.jspecify.annotations.NullMarked;
