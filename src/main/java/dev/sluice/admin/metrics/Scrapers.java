package dev.sluice.admin.metrics;

import dev.sluice.request.AddressRanges;

/** The peers that may read {@code /q/metrics}. */
public record Scrapers(AddressRanges addresses) {}
