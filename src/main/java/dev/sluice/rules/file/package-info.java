/** Reads and validates a rules file, and watches it for edits. */
@NullMarked
package dev.sluice.rules.file;

import org.jspecify.annotations.NullMarked;
