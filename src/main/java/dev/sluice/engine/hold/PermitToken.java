package dev.sluice.engine.hold;

import static java.util.Objects.requireNonNull;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Reading;
import dev.sluice.engine.decision.Receipt;
import dev.sluice.rules.Rule;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.QuotaCalendar;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;

/**
 * A permit as bytes, which carry all that another node needs to settle it. They hold no client's name.
 *
 * <p>They are not signed. They are read only once the store has shown a marker under their hash, which proves that they
 * were issued as they are.
 */
final class PermitToken {
    private static final int FIXED_COST = 1;
    private static final int HAS_CALENDAR = 2;

    private PermitToken() {}

    static byte[] write(List<OpenCharge> charges, long nonce) {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (DataOutputStream out = new DataOutputStream(bytes)) {
            out.writeLong(nonce);
            for (OpenCharge open : charges) {
                Charge charge = open.receipt().charge();
                Receipt.Stamp stamp = requireNonNull(open.receipt().stamp());
                out.writeUTF(open.rule().name());
                out.writeInt(charge.spec().id().hashCode());
                out.writeLong(charge.key().high());
                out.writeLong(charge.key().low());
                out.writeLong(charge.cost());
                out.writeLong(charge.origin());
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
                out.writeShort(open.receipt().readings().size());
                for (Reading reading : open.receipt().readings()) {
                    write(out, reading.limit());
                    out.writeLong(reading.available());
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return bytes.toByteArray();
    }

    private static void write(DataOutputStream out, Limit limit) throws IOException {
        out.writeInt((int) limit.count());
        out.writeLong(limit.windowMicros());
        out.writeInt((int) limit.burst());
    }

    /** Leaves out the charges whose counters have gone with an edit of the rules. */
    static List<OpenCharge> read(byte[] token, RuleSet rules) {
        List<OpenCharge> charges = new ArrayList<>();
        try (DataInputStream in = new DataInputStream(new ByteArrayInputStream(token, Long.BYTES, token.length))) {
            while (in.available() > 0) {
                Rule rule = rules.find(in.readUTF());
                int specHash = in.readInt();
                CounterKey key = new CounterKey(in.readLong(), in.readLong());
                long cost = in.readLong();
                long origin = in.readLong();
                Receipt.Stamp stamp = new Receipt.Stamp(in.readLong(), in.readLong(), in.readBoolean());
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
                if (rule != null && rule.spec().id().hashCode() == specHash) {
                    Charge charge = new Charge(rule.spec(), key, limits, cost, cost, origin, calendar);
                    charges.add(new OpenCharge(rule, new Receipt(charge, readings, stamp), fixedCost));
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return charges;
    }

    private static Limit readLimit(DataInputStream in) throws IOException {
        return new Limit(in.readInt(), in.readLong(), in.readInt());
    }
}
