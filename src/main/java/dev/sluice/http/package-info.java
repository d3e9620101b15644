/** Translates HTTP to requests, and decisions back. No policy lives here. */
@NullMarked
package dev.sluice.http;

import org.jspecify.annotations.NullMarked;
