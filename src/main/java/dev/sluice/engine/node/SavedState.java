package dev.sluice.engine.node;

import static java.util.Objects.requireNonNullElse;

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
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/** Keeps a node's counters, and the list of the other nodes, up to date in its state directory. */
final class SavedState {
    private static final ThrottledLog LOG = new ThrottledLog(SavedState.class);
    private static final String MEMBERS = "members-1.txt";

    private final StateDirectory directory;
    private final CounterJournal journal;
    private final @Nullable Fleet fleet;
    private final Worker thread = new Worker("sluice-state");
    private String savedMembers = "";

    SavedState(StateDirectory directory, MemoryStore memory, @Nullable Fleet fleet, Clock clock) throws IOException {
        this.directory = directory;
        this.fleet = fleet;
        this.journal = new CounterJournal(directory, memory, clock);
        if (fleet != null) {
            fleet.restoreMembers(requireNonNullElse(directory.read(MEMBERS), ""));
        }
    }

    void start() {
        thread.every(CounterJournal.SAVE_MICROS, journal::save).every(CounterJournal.SAVE_MICROS, this::saveMembers);
    }

    private void saveMembers() {
        String members = fleet == null ? "" : fleet.members();
        try {
            if (!members.equals(savedMembers)) {
                directory.write(MEMBERS, members);
                savedMembers = members;
            }
        } catch (IOException e) {
            LOG.warn(() -> "The list of nodes cannot be saved in " + directory + ": " + Words.of(e));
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
