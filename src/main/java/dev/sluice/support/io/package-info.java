/** Files, packed resources and hashes, without their checked exceptions. */
@NullMarked
package dev.sluice.support.io;

import org.jspecify.annotations.NullMarked;
