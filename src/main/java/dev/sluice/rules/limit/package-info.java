/** The vocabulary of a limit: its count, its window, its calendar and the names of its counters. */
@NullMarked
package dev.sluice.rules.limit;

import org.jspecify.annotations.NullMarked;
