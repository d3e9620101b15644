/** The compiled rules, which say what a request costs and on which counters. */
@NullMarked
package dev.sluice.rules;

import org.jspecify.annotations.NullMarked;
