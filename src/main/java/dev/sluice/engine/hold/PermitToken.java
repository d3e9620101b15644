package dev.sluice.engine.hold;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.Objects.requireNonNull;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Plan;
import dev.sluice.engine.decision.Reading;
import dev.sluice.engine.decision.Stamp;
import dev.sluice.rules.limit.Algorithm;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.QuotaCalendar;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.DateTimeException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.function.Function;
import java.util.zip.CRC32;
import org.jspecify.annotations.Nullable;

/**
 * Encodes a permit as text. The text has everything that another node needs to settle it, but no client's name. It ends
 * in a checksum and needs no signature, because the store settles a charge only if it knows that charge's random id.
 */
final class PermitToken {
    private static final int FIXED_COST = 1;
    private static final int HAS_CALENDAR = 2;

    /** Stands in for the count of a fixed window's budget that needs eight bytes, which then take the place of the burst. */
    private static final int LARGE_BUDGET = -1;

    static final int CHECKSUM_CHARS = 8;

    private PermitToken() {}

    static String write(List<Hold.Open> charges) {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (DataOutputStream out = new DataOutputStream(bytes)) {
            for (Hold.Open open : charges) {
                Charge charge = open.receipt();
                Stamp stamp = requireNonNull(charge.stamp());
                out.writeUTF(charge.rule().name());
                out.writeInt(charge.spec().id().hashCode());
                out.writeLong(charge.key().high());
                out.writeLong(charge.key().low());
                out.writeLong(charge.cost());
                out.writeLong(charge.holdId());
                out.writeLong(stamp.fromMicros());
                out.writeLong(stamp.untilMicros());
                out.writeBoolean(stamp.local());
                out.writeByte(
                        (open.fixedCost() ? FIXED_COST : 0) | (charge.calendar().declared() ? HAS_CALENDAR : 0));
                if (charge.calendar().declared()) {
                    out.writeUTF(charge.calendar().toString());
                }
                out.writeShort(charge.limits().size());
                for (Limit limit : charge.limits()) {
                    write(out, limit);
                }
                out.writeShort(charge.readings().size());
                for (Reading reading : charge.readings()) {
                    write(out, reading.limit());
                    out.writeLong(reading.available());
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        String text = Base64.getUrlEncoder().withoutPadding().encodeToString(bytes.toByteArray());
        return text + checksum(text);
    }

    static String checksum(String text) {
        CRC32 sum = new CRC32();
        sum.update(text.getBytes(US_ASCII));
        return HexFormat.of().toHexDigits((int) sum.getValue());
    }

    private static void write(DataOutputStream out, Limit limit) throws IOException {
        boolean large = limit.count() > Limit.MAX_COUNT;
        out.writeInt(large ? LARGE_BUDGET : (int) limit.count());
        out.writeLong(limit.windowMicros());
        if (large) {
            out.writeLong(limit.count());
        } else {
            out.writeInt((int) limit.burst());
        }
    }

    /**
     * Decodes a permit, or returns null if the text is not one. Skips the charges whose counters were removed by an
     * edit of the rules.
     */
    static @Nullable List<Hold.Open> read(String permit, Function<String, @Nullable Plan> plans) {
        String text = permit.substring(0, Math.max(0, permit.length() - CHECKSUM_CHARS));
        if (!permit.equals(text + checksum(text))) {
            return null;
        }
        List<Hold.Open> charges = new ArrayList<>();
        try (DataInputStream in = new DataInputStream(
                new ByteArrayInputStream(Base64.getUrlDecoder().decode(text)))) {
            while (in.available() > 0) {
                Plan plan = plans.apply(in.readUTF());
                int specHash = in.readInt();
                CounterKey key = new CounterKey(in.readLong(), in.readLong());
                long cost = in.readLong();
                long holdId = in.readLong();
                Stamp stamp = new Stamp(in.readLong(), in.readLong(), in.readBoolean());
                int flags = in.readByte();
                boolean fixedCost = (flags & FIXED_COST) != 0;
                QuotaCalendar calendar =
                        (flags & HAS_CALENDAR) == 0 ? QuotaCalendar.DEFAULT : QuotaCalendar.parse(in.readUTF());
                List<Limit> limits = new ArrayList<>();
                for (int left = in.readShort(); left > 0; left--) {
                    limits.add(readLimit(in));
                }
                List<Reading> readings = new ArrayList<>();
                for (int left = in.readShort(); left > 0; left--) {
                    readings.add(new Reading(readLimit(in), in.readLong(), 0, 0));
                }
                if (cost < 0 || cost > Limit.MAX_COUNT || stamp.fromMicros() < 0 || stamp.untilMicros() < 0) {
                    return null;
                } else if (plan != null
                        && plan.spec().algorithm() == Algorithm.TOKEN_BUCKET
                        && readings.size() < limits.size()) {
                    return null;
                } else if (plan != null && plan.spec().id().hashCode() == specHash && holdId != 0) {
                    Charge charge = new Charge(plan, key, limits, cost)
                            .withCalendar(calendar)
                            .withHold(holdId);
                    charges.add(new Hold.Open(charge.answered(readings, stamp), fixedCost));
                }
            }
        } catch (IOException | IllegalArgumentException | DateTimeException madeUp) {
            return null;
        }
        return charges;
    }

    private static Limit readLimit(DataInputStream in) throws IOException {
        int count = in.readInt();
        long window = in.readLong();
        Limit limit = count == LARGE_BUDGET ? new Limit(in.readLong(), window) : new Limit(count, window, in.readInt());
        if (!limit.isWithin(count == LARGE_BUDGET ? Limit.MAX_BUDGET : Limit.MAX_COUNT)) {
            throw new IOException("No rule can have this limit");
        }
        return limit;
    }
}
