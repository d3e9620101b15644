package dev.sluice.node;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.engine.Limiter;
import dev.sluice.rules.Rule;
import dev.sluice.store.disk.CounterJournal;
import dev.sluice.store.disk.StateDirectory;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.store.shared.Fleet;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.tasks.Worker;
import dev.sluice.support.text.Words;
import dev.sluice.support.time.Clock;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.Map;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * Saves a node's counters to its state directory. In a fleet, it also saves the node's open slots and the list of the
 * other nodes.
 */
final class SavedState {
    private static final ThrottledLog LOG = new ThrottledLog(SavedState.class);
    private static final String MEMBERS = "members-1.txt";
    private static final String SLOTS = "slots-1.txt";

    private final StateDirectory directory;
    private final CounterJournal journal;
    private final @Nullable Fleet fleet;
    private final Worker thread = new Worker("sluice-state");
    private final MemoryStore memory;
    private final Map<String, String> savedTexts = new HashMap<>();

    SavedState(StateDirectory directory, MemoryStore memory, @Nullable Fleet fleet, Clock clock) throws IOException {
        this.directory = directory;
        this.fleet = fleet;
        this.memory = memory;
        savedTexts.put(SLOTS, requireNonNullElse(directory.read(SLOTS), ""));
        this.journal = new CounterJournal(directory, memory, clock);
        if (fleet != null) {
            fleet.restoreMembers(requireNonNullElse(directory.read(MEMBERS), ""));
        }
    }

    /** Frees the slots of requests that ended when the previous process did, and starts saving periodically. */
    void start(Limiter limiter) {
        thread.every(CounterJournal.SAVE_MICROS, journal::save);
        Fleet shared = fleet;
        if (shared == null) {
            limiter.rules().rules().stream()
                    .map(Rule::spec)
                    .filter(spec -> spec.sharing().slots())
                    .forEach(memory::freeSlotsWithoutHolds);
        } else {
            limiter.holds().releaseSlots(savedTexts.getOrDefault(SLOTS, ""));
            thread.every(CounterJournal.SAVE_MICROS, () -> {
                save(MEMBERS, shared.members());
                save(SLOTS, limiter.holds().openSlots());
            });
        }
    }

    private void save(String name, String text) {
        try {
            if (!text.equals(savedTexts.getOrDefault(name, ""))) {
                directory.write(name, text);
                savedTexts.put(name, text);
            }
        } catch (IOException e) {
            LOG.warn(() -> name + " cannot be saved in " + directory + ": " + Words.of(e));
        }
    }

    CounterJournal journal() {
        return journal;
    }

    void close() {
        try {
            if (thread.stop()) {
                journal.close();
                directory.close();
            } else {
                Logger.getLogger(SavedState.class.getName())
                        .warning("The disk of " + directory + " does not answer, so the latest charges were not saved");
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
