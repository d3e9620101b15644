package dev.sluice.rules.identity;

import java.util.Locale;

/** Why a token does not name its client. */
public enum Rejection {
    MALFORMED,
    ALGORITHM,
    UNKNOWN_KEY,
    SIGNATURE,
    EXPIRED,
    NOT_YET_VALID,
    ISSUER,
    AUDIENCE,
    /** The token is valid, and its other attributes apply. */
    NO_CLIENT;

    /** The name in metrics and in logs. */
    public String label() {
        return name().toLowerCase(Locale.ROOT);
    }
}
