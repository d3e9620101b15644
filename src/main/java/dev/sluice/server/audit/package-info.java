/** The decision log and the proxy's access log. */
@NullMarked
package dev.sluice.server.audit;

import org.jspecify.annotations.NullMarked;
