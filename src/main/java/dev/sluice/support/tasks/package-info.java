/** Background threads and futures, and the log that their failures go to. */
@NullMarked
package dev.sluice.support.tasks;

import org.jspecify.annotations.NullMarked;
