package dev.sluice.store.disk;

import static java.util.Objects.requireNonNull;

import dev.sluice.store.memory.MemoryImage;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.Micros;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * Saves the counters of a {@link MemoryStore} in the background, and loads them at start-up. A decision only marks its
 * counter as changed, so a slow or full disk never delays one.
 *
 * <p>Each call of {@link #save} appends the counters that have changed to the newest file. When that file has doubled, a
 * new one is begun, and every counter is copied into it between the changes. The older files are deleted once the copy
 * is complete, so at any moment the files, read in order, hold everything. It is for one thread at a time.
 */
public final class CounterJournal implements AutoCloseable {
    /** How often {@link #save} is meant to run. A crash loses what has changed since the last run. */
    public static final long SAVE_MICROS = 500 * Micros.MILLI;

    private static final Logger LOG = Logger.getLogger(CounterJournal.class.getName());

    /** A small file loads in no time, so it is not worth compacting. */
    private static final long SMALL_FILE_BYTES = 16 << 20;

    /** Copying this many counters takes about 0.1 s, after which pending changes are saved again. */
    private static final int COPIED_AT_ONCE = 200_000;

    private final StateDirectory directory;
    private final MemoryImage memory;
    private final Clock clock;

    /** Saved times are those of the wall clock. When that is corrected, every counter must be saved again. */
    private long correctionMicros;

    private long number;
    private @Nullable CounterFile file;
    private long copied;
    private boolean copyNeeded = true;
    private long compactBytes;
    private volatile boolean failing;

    /** Loads the counters. Throws {@link BadInputException} for a file of a newer format. */
    public CounterJournal(StateDirectory directory, MemoryStore store, Clock clock) throws IOException {
        this.directory = directory;
        this.memory = store.image();
        this.clock = clock;
        for (Map.Entry<Long, Path> saved : directory.counterFiles().entrySet()) {
            report(
                    Words.printable(saved.getValue().toString()),
                    CounterFile.load(saved.getValue(), memory, clock.nowMicros()));
            number = saved.getKey();
        }
        memory.trackChanges();
    }

    private static void report(String file, CounterFile.Losses losses) {
        if (losses.damagedBytes() > 0) {
            LOG.warning(file + " is torn or damaged. " + losses.damagedBytes()
                    + " bytes were skipped, and the rest was loaded");
        }
        if (losses.withoutRoom() > 0) {
            LOG.warning(losses.withoutRoom() + " saved counters of " + file
                    + " do not fit in sluice.max-memory, and were dropped");
        }
    }

    public void save() {
        long correction = clock.correctionMicros();
        copyNeeded |= correction != correctionMicros;
        correctionMicros = correction;
        try {
            if (file == null || (!failing && (copyNeeded || file.size() > compactBytes))) {
                beginFile();
            }
            if (copyNeeded) {
                copyAll(requireNonNull(file));
            } else {
                saveChanges(requireNonNull(file));
            }
            if (failing) {
                LOG.info("Counters are being saved in " + directory + " again");
            }
            failing = false;
        } catch (UncheckedIOException e) {
            onFailure(requireNonNull(e.getCause()));
        } catch (IOException e) {
            onFailure(e);
        }
    }

    private void saveChanges(CounterFile current) {
        copyNeeded |= !memory.drainChanges(changed -> current.append(changed, correctionMicros));
        current.sync();
    }

    private void copyAll(CounterFile current) throws IOException {
        current.restart();
        copyNeeded = false;
        saveChanges(current);
        memory.forEach(counter -> {
            current.append(counter, correctionMicros);
            if (++copied % COPIED_AT_ONCE == 0) {
                saveChanges(current);
            }
        });
        current.sync();
        for (Path older : directory.counterFiles().headMap(number).values()) {
            Files.delete(older);
        }
        compactBytes = current.size() + Math.max(current.size(), SMALL_FILE_BYTES);
    }

    private void beginFile() throws IOException {
        CounterFile previous = file;
        file = new CounterFile(StateDirectory.create(directory.counterFile(number + 1)));
        number++;
        copyNeeded = true;
        if (previous != null) {
            previous.close();
        }
    }

    /** Handles a failed save. Some changes did not reach the file, so the next attempt copies every counter. */
    private void onFailure(IOException failure) {
        if (!failing) {
            LOG.warning("Counters cannot be saved in " + directory + ": " + Words.of(failure)
                    + ". Limiting goes on from memory, but a restart would lose recent charges");
        }
        failing = true;
        copyNeeded = true;
    }

    /** Whether the latest try to save has failed. */
    public boolean isFailing() {
        return failing;
    }

    /** Saves what is left. */
    @Override
    public void close() throws IOException {
        save();
        if (copyNeeded && !failing) {
            save();
        }
        if (file != null) {
            file.close();
        }
    }
}
