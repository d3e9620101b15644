/** Reads fields from the body of a request, and an LLM's usage from the body of a response. */
@NullMarked
package dev.sluice.server.proxy.body;

import org.jspecify.annotations.NullMarked;
