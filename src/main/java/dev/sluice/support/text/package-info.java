/** How things, and mistakes, are spelled for users. */
@NullMarked
package dev.sluice.support.text;

import org.jspecify.annotations.NullMarked;
