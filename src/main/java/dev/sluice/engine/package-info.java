/** The path that every decision takes: match the rules, queue if needed, ask the store, and record the outcome. */
@NullMarked
package dev.sluice.engine;

import org.jspecify.annotations.NullMarked;
