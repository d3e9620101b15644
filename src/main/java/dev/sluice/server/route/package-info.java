/** What only the service's own HTTP port has: {@code /data}, JSON errors and the check of callers. */
@NullMarked
package dev.sluice.server.route;

import org.jspecify.annotations.NullMarked;
