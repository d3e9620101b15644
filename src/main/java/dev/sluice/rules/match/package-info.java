/** Tests requests against conditions, and indexes conditions so that large files stay fast. */
@NullMarked
package dev.sluice.rules.match;

import org.jspecify.annotations.NullMarked;
