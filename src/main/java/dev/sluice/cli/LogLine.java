package dev.sluice.cli;

/** A readable line of a log. Numbers count from 1 and run on from one file to the next. */
record LogLine(long timeMicros, long number, String text) {}
