/** Checks the names of settings, in the service and in an application that has the library. */
@NullMarked
package dev.sluice.http.settings;

import org.jspecify.annotations.NullMarked;
