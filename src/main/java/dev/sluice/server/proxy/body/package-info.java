/** Reads the fields that rules need from the body and the query of a request. */
@NullMarked
package dev.sluice.server.proxy.body;

import org.jspecify.annotations.NullMarked;
