/** Rules with {@code limits: auto}, whose number each node finds by itself. */
@NullMarked
package dev.sluice.engine.auto;

import org.jspecify.annotations.NullMarked;
