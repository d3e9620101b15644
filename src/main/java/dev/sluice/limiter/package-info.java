/** The one path of a decision: match the rules, ask the store, report. */
@NullMarked
package dev.sluice.limiter;

import org.jspecify.annotations.NullMarked;
