/** Guards JAX-RS resources. */
@NullMarked
package dev.sluice.http.filter;

import org.jspecify.annotations.NullMarked;
