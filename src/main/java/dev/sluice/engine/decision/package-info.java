/** The question that a request puts to a store, the answer, and the interface that every store implements. */
@NullMarked
package dev.sluice.engine.decision;

import org.jspecify.annotations.NullMarked;
