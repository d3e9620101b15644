/** The decision log. */
@NullMarked
package dev.sluice.server.audit;

import org.jspecify.annotations.NullMarked;
