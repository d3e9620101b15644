/** The command line: the server's options, and the commands {@code validate}, {@code explain} and {@code replay}. */
@NullMarked
package dev.sluice.server.cli;

import org.jspecify.annotations.NullMarked;
