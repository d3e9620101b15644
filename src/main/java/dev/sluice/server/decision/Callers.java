package dev.sluice.server.decision;

import dev.sluice.http.Problem;
import dev.sluice.rules.request.Address;
import dev.sluice.rules.request.AddressRanges;
import org.jspecify.annotations.Nullable;

/** The peers that may ask for decisions, and are therefore trusted to name any client. */
public record Callers(AddressRanges allowed) {
    public static final Problem DENIED = new Problem(403, "This address is not in sluice.callers");

    public boolean allow(@Nullable Address peer) {
        return allowed.contains(peer);
    }
}
