/** The routes under {@code /v1}, where gateways and services ask for decisions. */
@NullMarked
package dev.sluice.server.gateway;

import org.jspecify.annotations.NullMarked;
