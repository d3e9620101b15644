/** Chooses among the backends, and keeps the connections to them. */
@NullMarked
package dev.sluice.server.proxy.backend;

import org.jspecify.annotations.NullMarked;
