/** Reads access logs in the formats of common servers, and puts their lines in time order. */
@NullMarked
package dev.sluice.server.cli.log;

import org.jspecify.annotations.NullMarked;
