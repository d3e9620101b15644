/** What each node reports about itself for the dashboard, and the sum of those reports. */
@NullMarked
package dev.sluice.server.admin.report;

import org.jspecify.annotations.NullMarked;
