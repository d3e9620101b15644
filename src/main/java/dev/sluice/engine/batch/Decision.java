package dev.sluice.engine.batch;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Reading;
import dev.sluice.engine.decision.Receipt;
import dev.sluice.engine.decision.Result;
import dev.sluice.engine.decision.Store;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.rules.Claim;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.Mode;
import dev.sluice.support.tasks.Futures;
import dev.sluice.support.time.Micros;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The answer to a request.
 *
 * @param claims those that the store was asked about. Unless it failed, the result has a receipt for each.
 * @param unenforced the claims of shadow rules, and of rules that left the request unlimited
 */
public record Decision(List<Claim> claims, List<Claim> unenforced, Result result) {
    public static final Decision UNLIMITED = new Decision(List.of(), List.of(), Result.UNLIMITED);

    /** A slot can come free at any moment, so this is how soon it is worth asking again. */
    private static final long SLOT_RETRY_MICROS = 50 * Micros.MILLI;

    /** Asks the store about those of the claims that are enforced. */
    public static CompletableFuture<Decision> ask(Store store, List<Claim> claims, Mode mode) {
        for (int i = 0; i < claims.size(); i++) {
            if (!claims.get(i).isEnforced()) {
                List<Claim> others =
                        claims.stream().filter(claim -> !claim.isEnforced()).toList();
                return ask(store, claims.stream().filter(Claim::isEnforced).toList(), others, mode);
            }
        }
        return ask(store, claims, List.of(), mode);
    }

    /** Asks the store about one claim, even that of a shadow rule. */
    public static CompletableFuture<Decision> askAlone(Store store, Claim claim, Mode mode) {
        return ask(store, claim.charge().limits().isEmpty() ? List.of() : List.of(claim), List.of(), mode);
    }

    private static CompletableFuture<Decision> ask(Store store, List<Claim> claims, List<Claim> unenforced, Mode mode) {
        if (claims.isEmpty()) {
            return completedFuture(new Decision(claims, unenforced, Result.UNLIMITED));
        }
        Charge[] charges = new Charge[claims.size()];
        Arrays.setAll(charges, i -> claims.get(i).charge());
        return Futures.start(() -> store.decide(List.of(charges), mode))
                .thenApply(result -> new Decision(claims, unenforced, withSlotWaits(result)));
    }

    /** For slots, the store's times are those of the timeout, which few requests ever reach. */
    private static Result withSlotWaits(Result result) {
        for (int i = 0; i < result.receipts().size(); i++) {
            if (result.receipts().get(i).charge().spec().sharing().slots()) {
                return result.withReceipts(
                        result.receipts().stream().map(Decision::withSlotWaits).toList());
            }
        }
        return result;
    }

    private static Receipt withSlotWaits(Receipt receipt) {
        if (!receipt.charge().spec().sharing().slots()) {
            return receipt;
        }
        Receipt shortened = receipt.reread(reading -> new Reading(
                reading.limit(),
                reading.available(),
                Math.min(reading.resetMicros(), SLOT_RETRY_MICROS),
                reading.waitMicros() == Micros.NEVER
                        ? Micros.NEVER
                        : Math.min(reading.waitMicros(), SLOT_RETRY_MICROS)));
        return new Receipt(receipt.charge(), shortened.readings(), receipt.stamp());
    }

    /** Whether the request was charged under a rule that settles later. */
    public boolean settlesLater() {
        for (int i = 0; allowed() && i < claims.size(); i++) {
            if (claims.get(i).rule().metering().settlesLater()) {
                return true;
            }
        }
        return false;
    }

    public static Decision failed(Verdict fault) {
        return new Decision(List.of(), List.of(), Result.failed(fault));
    }

    public Verdict verdict() {
        return result.verdict();
    }

    public boolean allowed() {
        return result.admitted();
    }

    /** Whether the store could not decide. No limits were applied then. */
    public boolean failed() {
        return result.failed();
    }

    /** Every limit that was applied, in the order of the rules. */
    public List<AppliedLimit> limits() {
        List<AppliedLimit> limits = new ArrayList<>(claims.size());
        for (int i = 0; i < result.receipts().size(); i++) {
            List<Reading> readings = result.receipts().get(i).readings();
            for (int r = 0; r < readings.size(); r++) {
                limits.add(new AppliedLimit(claims.get(i), readings.get(r), readings.size() > 1));
            }
        }
        return limits;
    }

    /** The limit that refuses for longest, or else the one closest to refusing. It is null if no limit applied. */
    public @Nullable AppliedLimit tightest() {
        AppliedLimit tightest = null;
        for (int i = 0; i < result.receipts().size(); i++) {
            List<Reading> readings = result.receipts().get(i).readings();
            for (int r = 0; r < readings.size(); r++) {
                AppliedLimit limit = new AppliedLimit(claims.get(i), readings.get(r), readings.size() > 1);
                tightest = tightest == null || limit.isTighterThan(tightest) ? limit : tightest;
            }
        }
        return tightest;
    }

    /** The limit behind a refusal. */
    public AppliedLimit refusing() {
        return requireNonNull(tightest());
    }

    /** The limit that keeps one of the claims out longest. It is null if the claim fitted, or the store could not decide. */
    @SuppressWarnings("ReferenceEquality") // The caller took the claim from this decision.
    public @Nullable Limit refusingLimit(Claim claim) {
        Reading longest = null;
        for (int i = 0; i < result.receipts().size(); i++) {
            List<Reading> readings = result.receipts().get(i).readings();
            for (int r = 0; claims.get(i) == claim && r < readings.size(); r++) {
                longest = readings.get(r).waitMicros() > (longest == null ? 0 : longest.waitMicros())
                        ? readings.get(r)
                        : longest;
            }
        }
        return longest == null ? null : longest.limit();
    }

    /** The claims that the request did not fit. */
    public List<Claim> refusingClaims() {
        List<Claim> refusing = new ArrayList<>(1);
        for (int i = 0; i < result.receipts().size(); i++) {
            if (result.receipts().get(i).waitMicros() > 0) {
                refusing.add(claims.get(i));
            }
        }
        return refusing;
    }

    /** How long until a refused request would fit, or {@link Micros#NEVER}. It is 0 for any other request. */
    public long waitMicros() {
        return result.waitMicros();
    }
}
