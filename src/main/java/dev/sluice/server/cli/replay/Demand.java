package dev.sluice.server.cli.replay;

import dev.sluice.engine.decision.Charge;
import dev.sluice.rules.limit.Algorithm;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.Mode;
import dev.sluice.rules.limit.Sharing;
import dev.sluice.server.cli.log.LogLine;
import dev.sluice.store.algorithm.CounterState;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import org.jspecify.annotations.Nullable;

/**
 * Measures each client's peak demand on one rule, admitted or not, which is the figure needed to choose a limit. When
 * there are too many clients to track, it keeps a random half of them, and its figures become estimates.
 */
final class Demand {
    /** The distribution, over all clients, of each client's peak cost in a window of this length, or at once under an in-flight rule. {@code busiest} names the client with the greatest. */
    record Window(long micros, long median, long percentile99, long greatest, String busiest) {}

    private record Slot(long endMicros, long cost) {}

    private static final int SLOT_BYTES = 40;

    record Summary(long clients, long refusedClients, boolean sampled, List<Window> windows) {}

    /** The estimated size of a client's map node, key, and state with its peaks. */
    private static final int CLIENT_BYTES = 128;

    private static final class Client {
        CounterState history;
        final long[] peaks;
        boolean refused;

        /** The requests that are under way, and their total cost. Only an in-flight rule has them. */
        @Nullable
        PriorityQueue<Slot> slots;

        long atOnce;

        Client(CounterState history, int windows) {
            this.history = history;
            this.peaks = new long[windows];
        }
    }

    private final Map<CounterKey, Client> clients = new HashMap<>();
    private final CounterSpec spec;
    private final List<Limit> windows;
    private final CounterState empty;
    private final boolean inFlight;
    private final long[] greatest;
    private final String[] busiest;
    private long bytes;
    private int halvings;

    Demand(CounterSpec rule) {
        // A token bucket has no window to sum over, so its demand is measured with a sliding window.
        Algorithm algorithm =
                rule.algorithm() == Algorithm.FIXED_WINDOW ? Algorithm.FIXED_WINDOW : Algorithm.SLIDING_WINDOW;
        spec = new CounterSpec(rule.id(), algorithm, rule.windows(), Long.MAX_VALUE, false, Sharing.DEFAULT);
        windows = rule.windows().stream()
                .map(window -> new Limit(Limit.MAX_COUNT, window))
                .toList();
        empty = CounterState.empty(algorithm);
        inFlight = rule.sharing().slots();
        greatest = new long[windows.size()];
        busiest = new String[windows.size()];
        Arrays.fill(busiest, "");
    }

    /** Records a request, and returns by how many bytes the memory in use grew. */
    long add(Charge asked, boolean refused, long nowMicros) {
        if (!isSampled(asked.key()) || windows.isEmpty()) {
            return 0;
        }
        long before = bytes;
        Client client = clients.get(asked.key());
        if (client == null) {
            client = new Client(empty, windows.size());
            clients.put(asked.key(), client);
            bytes += CLIENT_BYTES;
        }
        client.refused |= refused;
        if (inFlight) {
            addSlot(client, asked, nowMicros);
        } else if (asked.cost() > 0) {
            Charge charge = new Charge(spec, asked.key(), windows, asked.cost()).withCalendar(asked.calendar());
            remember(client, client.history.after(charge, Mode.FORCE, nowMicros));
            for (int i = 0; i < windows.size(); i++) {
                Charge ofWindow = windows.size() == 1 ? charge : charge.withLimits(List.of(windows.get(i)));
                notePeak(client, i, client.history.used(ofWindow, nowMicros), asked);
            }
        }
        return bytes - before;
    }

    private void addSlot(Client client, Charge asked, long nowMicros) {
        LogLine.Ending ending = LogLine.Ending.of(asked.request());
        if (ending != null) {
            endSlots(client, nowMicros);
            if (client.slots == null) {
                client.slots = new PriorityQueue<>(1, Comparator.comparingLong(Slot::endMicros));
            }
            client.slots.add(new Slot(nowMicros + ending.micros(), asked.cost()));
            client.atOnce += asked.cost();
            bytes += SLOT_BYTES;
            notePeak(client, 0, client.atOnce, asked);
        }
    }

    private void endSlots(Client client, long nowMicros) {
        while (client.slots != null
                && !client.slots.isEmpty()
                && client.slots.element().endMicros() <= nowMicros) {
            client.atOnce -= client.slots.remove().cost();
            bytes -= SLOT_BYTES;
        }
    }

    private void notePeak(Client client, int window, long used, Charge asked) {
        client.peaks[window] = Math.max(client.peaks[window], used);
        if (used > greatest[window]) {
            greatest[window] = used;
            busiest[window] = String.join(
                    " ", asked.rule().per().identity(asked.request()).values());
        }
    }

    private void remember(Client client, CounterState history) {
        bytes += history.bytes() - client.history.bytes();
        client.history = history;
    }

    private boolean isSampled(CounterKey key) {
        return key.equals(CounterKey.GLOBAL) || Long.numberOfLeadingZeros(key.low()) >= halvings;
    }

    /**
     * Frees the history of idle clients. If that frees less than a quarter of the memory, it drops half of all clients.
     */
    void shrink(long nowMicros) {
        long before = bytes;
        clients.values().forEach(client -> endSlots(client, nowMicros));
        clients.values().stream()
                .filter(client -> client.history.idle(spec, nowMicros))
                .forEach(client -> remember(client, empty));
        if (bytes > before * 3 / 4 && clients.size() > 1) {
            halvings++;
            clients.entrySet().stream()
                    .filter(entry -> !isSampled(entry.getKey()))
                    .forEach(entry -> {
                        remember(entry.getValue(), empty);
                        endSlots(entry.getValue(), Long.MAX_VALUE);
                        bytes -= CLIENT_BYTES;
                    });
            clients.keySet().removeIf(key -> !isSampled(key));
        }
    }

    long bytes() {
        return bytes;
    }

    Summary summary() {
        List<Window> summed = new ArrayList<>();
        for (int i = 0; i < windows.size() && !clients.isEmpty() && !(inFlight && greatest[i] == 0); i++) {
            int window = i;
            long[] peaks = clients.values().stream()
                    .mapToLong(client -> client.peaks[window])
                    .sorted()
                    .toArray();
            summed.add(new Window(
                    windows.get(i).windowMicros(),
                    percentile(peaks, 50),
                    percentile(peaks, 99),
                    greatest[i],
                    busiest[i]));
        }
        return new Summary(
                (long) clients.size() << halvings,
                clients.values().stream().filter(client -> client.refused).count() << halvings,
                halvings > 0,
                summed);
    }

    private static long percentile(long[] sorted, int percent) {
        return sorted[(int) Math.ceil(sorted.length * percent / 100.0) - 1];
    }
}
