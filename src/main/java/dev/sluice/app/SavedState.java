package dev.sluice.app;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.core.Clock;
import dev.sluice.store.disk.CounterJournal;
import dev.sluice.store.disk.StateDirectory;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.store.shared.Fleet;
import dev.sluice.util.BadInputException;
import dev.sluice.util.ThrottledLog;
import dev.sluice.util.Words;
import dev.sluice.util.Worker;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/** Opens the state directory, if there is to be one, and keeps it up to date. */
final class SavedState implements AutoCloseable {
    private static final Logger LOG = Logger.getLogger("dev.sluice");
    private static final ThrottledLog FAILURES = new ThrottledLog(SavedState.class);
    private static final String MEMBERS = "members-1.txt";

    private final StateDirectory directory;
    private final CounterJournal journal;
    private final Worker thread = new Worker("sluice-state");
    private String savedMembers = "";

    private SavedState(StateDirectory directory, MemoryStore memory, @Nullable Fleet fleet, Clock clock)
            throws IOException {
        this.directory = directory;
        this.journal = new CounterJournal(directory, memory, clock);
        thread.every(CounterJournal.SAVE_MICROS, journal::save);
        if (fleet != null) {
            fleet.restoreMembers(requireNonNullElse(directory.read(MEMBERS), ""));
            thread.every(CounterJournal.SAVE_MICROS, () -> saveMembers(fleet.members()));
        }
    }

    /** Returns null if the node is to run from memory alone. */
    static @Nullable SavedState open(
            Optional<String> setting, int port, MemoryStore memory, @Nullable Fleet fleet, Clock clock) {
        if (setting.filter("none"::equalsIgnoreCase).isPresent()) {
            return null;
        }
        Path path = setting.map(Path::of).orElseGet(() -> defaultPath(port));
        return Setting.checked("sluice.state-dir", () -> {
            try {
                return new SavedState(new StateDirectory(path), memory, fleet, clock);
            } catch (IOException e) {
                String cause = Words.printable(path.toString()) + " cannot be used: " + Words.of(e);
                if (setting.isPresent()) {
                    throw new BadInputException(cause);
                }
                LOG.warning(cause + ". Counters will end with this process, unless you set sluice.state-dir");
                return null;
            }
        });
    }

    /** The XDG specification says to ignore a path that is not absolute. */
    private static Path defaultPath(int port) {
        Path xdg = Path.of(requireNonNullElse(System.getenv("XDG_STATE_HOME"), ""));
        String home = requireNonNullElse(System.getenv("HOME"), System.getProperty("user.home"));
        return (xdg.isAbsolute() ? xdg : Path.of(home, ".local", "state"))
                .resolve("sluice")
                .resolve(Integer.toString(port));
    }

    private void saveMembers(String members) {
        try {
            if (!members.equals(savedMembers)) {
                directory.write(MEMBERS, members);
                savedMembers = members;
            }
        } catch (IOException e) {
            FAILURES.warn(() -> "The list of nodes cannot be saved in " + directory + ": " + Words.of(e));
        }
    }

    CounterJournal journal() {
        return journal;
    }

    @Override
    public void close() throws IOException {
        if (thread.stop()) {
            journal.close();
            directory.close();
        } else {
            LOG.warning("The disk of " + directory + " does not answer, so the latest charges were not saved");
        }
    }
}
