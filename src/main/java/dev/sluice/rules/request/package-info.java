/** What a caller asks about: a request's attributes, with its address and path in the form that rules compare. */
@NullMarked
package dev.sluice.rules.request;

import org.jspecify.annotations.NullMarked;
