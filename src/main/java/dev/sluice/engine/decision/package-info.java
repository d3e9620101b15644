/** The charges that a request makes, the decision on them, and the interface that every store implements. */
@NullMarked
package dev.sluice.engine.decision;

import org.jspecify.annotations.NullMarked;
