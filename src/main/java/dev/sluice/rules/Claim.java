package dev.sluice.rules;

import dev.sluice.core.Charge;

/** What one rule asks of one request. The charge has no limits if the rule leaves the request unlimited. */
public record Claim(Rule rule, Request request, Charge charge) {}
