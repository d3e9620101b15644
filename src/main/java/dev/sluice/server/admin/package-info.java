/** What an operator sees: metrics, the admin API and the dashboard. */
@NullMarked
package dev.sluice.server.admin;

import org.jspecify.annotations.NullMarked;
