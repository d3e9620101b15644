/** Forwards the admitted HTTP requests and TCP connections to a backend. */
@NullMarked
package dev.sluice.server.proxy;

import org.jspecify.annotations.NullMarked;
