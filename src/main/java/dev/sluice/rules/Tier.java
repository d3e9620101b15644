package dev.sluice.rules;

import dev.sluice.rules.match.Match;

/** A class of requests. A higher priority goes first in a queue. */
public record Tier(String name, Match match, int priority) {}
