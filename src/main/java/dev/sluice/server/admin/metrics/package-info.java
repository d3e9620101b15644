/** The Prometheus metrics. */
@NullMarked
package dev.sluice.server.admin.metrics;

import org.jspecify.annotations.NullMarked;
