package dev.sluice.server.admin.metrics;

import dev.sluice.rules.request.AddressRanges;

/** The peers that may read {@code /q/metrics}. */
public record Scrapers(AddressRanges addresses) {}
