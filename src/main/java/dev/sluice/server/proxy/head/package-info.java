/** Checks the heads of requests and responses, and rewrites their headers for the next hop. */
@NullMarked
package dev.sluice.server.proxy.head;

import org.jspecify.annotations.NullMarked;
