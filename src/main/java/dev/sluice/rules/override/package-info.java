/** Overrides that are made through the admin API, and kept in the shared store or the state directory. */
@NullMarked
package dev.sluice.rules.override;

import org.jspecify.annotations.NullMarked;
