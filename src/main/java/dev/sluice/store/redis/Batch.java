package dev.sluice.store.redis;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Plan;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.Period;
import dev.sluice.rules.limit.QuotaCalendar;
import dev.sluice.rules.limit.Sharing;
import dev.sluice.store.shared.DamagedCounterException;
import dev.sluice.support.time.Micros;
import io.vertx.core.buffer.Buffer;
import io.vertx.redis.client.Request;
import io.vertx.redis.client.Response;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.PrimitiveIterator;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** Operations that go to Redis as one call of the script. The encoding must match decide.lua. */
final class Batch {
    /**
     * The calendar periods sent to the script. It needs the current one and the next four, and its clock may be one
     * period ahead of or behind this node's.
     */
    private static final int PERIODS = 7;

    // These three flags must match those in the script.
    private static final int HELD = 32;
    private static final int CORRECTED = 4;
    private static final int ALWAYS_A_LOG = 8;

    /** The encoded script arguments for a rule with one list of limits. */
    private record Packed(List<Limit> limits, Buffer bytes) {}

    /** Caches each rule's latest encoding, because nearly all of its requests have the same limits. */
    private static final Plan.Part<AtomicReference<@Nullable Packed>> PACKED =
            new Plan.Part<>(plan -> new AtomicReference<>());

    private final List<List<Operation<?>>> steps = new ArrayList<>();
    private final Map<String, List<Operation<?>>> latestByKey = new HashMap<>();

    private final Script script;

    Batch(List<Operation<?>> operations, Script script) {
        this.script = script;
        operations.forEach(this::add);
    }

    /** Merges identical requests into one step, which makes a hot counter cheap. */
    private void add(Operation<?> operation) {
        List<Operation<?>> step = latestByKey.get(operation.keys.get(0));
        if (step == null || !step.get(0).isLike(operation)) {
            step = new ArrayList<>(1);
            steps.add(step);
            latestByKey.put(operation.keys.get(0), step);
        }
        step.add(operation);
    }

    /** Adds the keys and the arguments to a call that names the script. */
    Request request(Request call) {
        List<String> keys = new ArrayList<>(steps.size());
        List<Charge> rules = new ArrayList<>();
        Buffer packed = Buffer.buffer(25 * steps.size());
        for (List<Operation<?>> step : steps) {
            Operation<?> operation = step.get(0);
            keys.addAll(operation.keys);
            packed.appendByte((byte) (operation.code + (operation.held ? HELD : 0)))
                    .appendIntLE(operation.charges.size())
                    .appendIntLE(step.size())
                    .appendIntLE(0);
            int start = packed.length();
            for (Charge charge : operation.charges) {
                packed.appendIntLE(number(rules, charge))
                        .appendIntLE((int) charge.cost())
                        .appendIntLE((int) charge.required());
            }
            for (int i = 0; operation.held && i < operation.charges.size(); i++) {
                Charge charge = operation.charges.get(i);
                packed.appendIntLE(
                        charge.holdId() == 0
                                ? 0
                                : (int) Micros.ceilMillis(charge.spec().holdMicros()));
            }
            operation.writeArguments(packed);
            packed.setIntLE(start - Integer.BYTES, packed.length() - start);
        }
        call.arg(keys.size());
        keys.forEach(call::arg);
        call.arg(packed);
        rules.forEach(rule -> call.arg(packed(rule)));
        return call;
    }

    /**
     * Returns the 1-based position of the charge's rule in the list, adding it if it is new. Comparing by identity is
     * enough, because the requests of one rule share its objects.
     */
    @SuppressWarnings("ReferenceEquality")
    private static int number(List<Charge> rules, Charge charge) {
        for (int i = 0; i < rules.size(); i++) {
            if (rules.get(i).spec() == charge.spec()
                    && rules.get(i).limits() == charge.limits()
                    && rules.get(i).calendar().equals(charge.calendar())) {
                return i + 1;
            }
        }
        rules.add(charge);
        return rules.size();
    }

    private Buffer packed(Charge charge) {
        if (charge.calendar().declared()) {
            return pack(charge);
        }
        AtomicReference<@Nullable Packed> latest = PACKED.of(charge.plan());
        Packed known = latest.get();
        if (known == null || !known.limits().equals(charge.limits())) {
            known = new Packed(charge.limits(), pack(charge));
            latest.set(known);
        }
        return known.bytes();
    }

    private Buffer pack(Charge rule) {
        Sharing sharing = rule.spec().sharing();
        int form = sharing.slots() || sharing.sync() == Sharing.Sync.LEASE
                ? ALWAYS_A_LOG
                : rule.plan().settlesLater() ? CORRECTED : 0;
        int algorithm =
                switch (rule.spec().algorithm()) {
                    case SLIDING_WINDOW -> 1;
                    case TOKEN_BUCKET -> 2;
                    case FIXED_WINDOW -> 3;
                };
        Buffer packed = Buffer.buffer()
                .appendByte((byte) (algorithm + form))
                .appendIntLE(rule.limits().size())
                .appendIntLE(rule.spec().windows().size());
        rule.limits()
                .forEach(limit -> packed.appendLongLE(limit.count())
                        .appendLongLE(limit.windowMicros())
                        .appendLongLE(limit.burst()));
        rule.spec().windows().forEach(packed::appendLongLE);
        if (rule.calendar().declared()) {
            rule.spec().windows().forEach(window -> packPeriods(packed, rule.calendar(), window));
        }
        return packed;
    }

    private void packPeriods(Buffer packed, QuotaCalendar calendar, long window) {
        int count = QuotaCalendar.followsZone(window) ? PERIODS : 0;
        packed.appendByte((byte) count);
        long at = calendar.period(window, script.nowMicros()).startMicros() - 1;
        for (int i = 0; i < count; i++) {
            Period period = calendar.period(window, at);
            packed.appendLongLE(period.startMicros())
                    .appendLongLE(period.endMicros())
                    .appendLongLE(period.ordinal());
            at = period.endMicros();
        }
    }

    /** Gives each operation its part of the reply. Returns false if nothing ran, and they must be sent again. */
    boolean complete(Response response) {
        long[] numbers = new long[response.size()];
        Arrays.setAll(numbers, i -> response.get(i).toLong());
        PrimitiveIterator.OfLong reply = Arrays.stream(numbers).iterator();
        long redisMicros = reply.nextLong();
        if (redisMicros < 0) {
            // The calendar periods did not cover Redis's time, so the script ran nothing.
            script.learnTime(-redisMicros);
            return false;
        }
        int end = numbers.length - 1;
        int nextDamaged = end - (int) numbers[end];
        for (int i = 0; i < steps.size(); i++) {
            List<Operation<?>> step = steps.get(i);
            if (nextDamaged < end && numbers[nextDamaged] == i + 1) {
                nextDamaged++;
                step.forEach(operation -> operation.fail(
                        DamagedCounterException.of("Redis", operation.keys.get(0), operation.charges.size())));
            } else {
                step.get(0).complete(step, redisMicros, reply);
            }
        }
        return true;
    }
}
