/** What only the service's own HTTP port has: {@code /data}, JSON errors and the check of callers. */
@NullMarked
package dev.sluice.http.server;

import org.jspecify.annotations.NullMarked;
