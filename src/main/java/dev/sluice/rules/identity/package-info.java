/** Turns a request's credentials into attributes, with jose4j for signed tokens. */
@NullMarked
package dev.sluice.rules.identity;

import org.jspecify.annotations.NullMarked;
