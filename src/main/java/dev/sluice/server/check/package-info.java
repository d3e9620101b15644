/** The JSON of calls to {@code /v1/check} and {@code /v1/settle}, and of their answers. */
@NullMarked
package dev.sluice.server.check;

import org.jspecify.annotations.NullMarked;
