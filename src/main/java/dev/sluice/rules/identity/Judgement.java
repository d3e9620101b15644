package dev.sluice.rules.identity;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a token proves.
 *
 * @param attributes the values of each attribute, of which there are several if its claim is a list
 * @param cause explains the rejection in the log. It names no client.
 */
record Judgement(
        Map<String, List<String>> attributes,
        long expiryMicros,
        @Nullable Rejection rejection,
        String cause) {
    static final Judgement EXPIRED = rejected(Rejection.EXPIRED, "it has expired");

    static Judgement rejected(Rejection rejection, String cause) {
        return new Judgement(Map.of(), Long.MAX_VALUE, rejection, cause);
    }

    Judgement at(long wallMicros) {
        return wallMicros < expiryMicros ? this : EXPIRED;
    }

    /** An issuer that has a new key need not have given it a new id. */
    boolean mayNeedNewKeys() {
        return rejection == Rejection.UNKNOWN_KEY || rejection == Rejection.SIGNATURE;
    }
}
