/** Reads YAML within a budget of heap, and collects the mistakes that its callers find, each with its line. */
@NullMarked
package dev.sluice.rules.file.yaml;

import org.jspecify.annotations.NullMarked;
