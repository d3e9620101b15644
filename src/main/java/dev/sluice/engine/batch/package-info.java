/** The answer to a request: the rules that applied, together with what the store said about them. */
@NullMarked
package dev.sluice.engine.batch;

import org.jspecify.annotations.NullMarked;
