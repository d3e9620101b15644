package dev.sluice.limiter;

import dev.sluice.rules.Claim;

/** Names one counter. */
record CounterId(String family, String key) {
    static CounterId of(Claim claim) {
        return new CounterId(claim.charge().family().id(), claim.charge().key());
    }
}
