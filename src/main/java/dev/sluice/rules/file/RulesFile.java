package dev.sluice.rules.file;

import dev.sluice.rules.RuleSet;
import dev.sluice.rules.file.yaml.HeapBudget;
import dev.sluice.support.time.Micros;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A rules file that may be edited. It is polled, because that sees symlink swaps and network mounts, which file
 * notifications miss.
 */
public final class RulesFile {
    /** How often {@link #poll} is meant to run. */
    public static final long POLL_MICROS = 250 * Micros.MILLI;

    /** An edit that was not applied. */
    public record Failure(Instant at, List<String> mistakes) {}

    private final Path path;
    private final AtomicLong failures = new AtomicLong();
    private volatile @Nullable Failure failure;
    /** The files that the rules name, an edit of which counts as an edit of the rules. */
    private final List<Path> others = new ArrayList<>();

    private String read = "";
    private volatile boolean wanted;
    private String seen = "";

    private volatile long neededBytes;
    private final LongSupplier freeBytes;
    private final UnaryOperator<RuleSet> check;

    /** {@code freeBytes} tells how much of the heap the rules may take.
     * {@code check} throws {@link InvalidRulesException} for rules that this node cannot enforce. */
    public RulesFile(Path path, LongSupplier freeBytes, UnaryOperator<RuleSet> check) {
        this.check = check;
        this.freeBytes = freeBytes;
        this.path = path;
    }

    /** Throws {@link InvalidRulesException} if the file cannot be used. */
    public RuleSet load() {
        others.clear();
        read = stamp(path);
        HeapBudget heap = new HeapBudget(freeBytes.getAsLong());
        RuleSetReader.WithTests loaded = RuleSetReader.load(path, heap, other -> {
            others.add(other);
            read += stamp(other);
        });
        RuleSet rules = check.apply(loaded.rules());
        neededBytes = heap.peakBytes();
        return rules;
    }

    /** The heap that must stay free, so that the rules in force can be shown, edited and loaded again. */
    public long neededBytes() {
        return neededBytes;
    }

    /**
     * The rules, if the file has changed and has since stood still for one poll, so that a half-written file is not
     * taken. Throws {@link InvalidRulesException} once for each bad edit. Call it from one thread.
     */
    public @Nullable RuleSet poll() {
        String before = seen;
        seen = stamp(path) + others.stream().map(RulesFile::stamp).collect(Collectors.joining());
        if ((seen.equals(read) && !wanted) || !seen.equals(before)) {
            return null;
        }
        wanted = false;
        try {
            RuleSet rules = load();
            failure = null;
            return rules;
        } catch (InvalidRulesException e) {
            failure = new Failure(Instant.now(), e.mistakes());
            failures.incrementAndGet();
            throw e;
        }
    }

    /** Has the next poll read the files, even if they seem unchanged. */
    public void readAgain() {
        wanted = true;
    }

    private static String stamp(Path path) {
        try {
            BasicFileAttributes file = Files.readAttributes(path, BasicFileAttributes.class);
            return file.fileKey() + " " + file.lastModifiedTime() + " " + file.size() + " " + Files.isReadable(path)
                    + " " + path.toRealPath();
        } catch (IOException e) {
            return e.toString();
        }
    }

    /** The latest edit, if it failed. */
    public @Nullable Failure failure() {
        return failure;
    }

    public long failures() {
        return failures.get();
    }

    public Path path() {
        return path;
    }
}
