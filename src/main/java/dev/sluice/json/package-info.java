/** The JSON form of requests and decisions. */
@NullMarked
package dev.sluice.json;

import org.jspecify.annotations.NullMarked;
