/** Translates Envoy's rate limit protocol to requests, and decisions back. */
@NullMarked
package dev.sluice.server.grpc;

import org.jspecify.annotations.NullMarked;
