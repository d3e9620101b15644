package dev.sluice.rules;

/** A class of requests. A higher priority goes first in a queue. */
record Tier(String name, Match match, int priority) {}
