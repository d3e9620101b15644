package dev.sluice.node;

import dev.sluice.engine.Limiter;
import dev.sluice.rules.Rule;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.file.CodeRule;
import dev.sluice.rules.file.InvalidRulesException;
import dev.sluice.rules.file.RulesFile;
import dev.sluice.rules.identity.Credentials;
import dev.sluice.rules.limit.Sharing;
import dev.sluice.rules.override.OverriddenRules;
import dev.sluice.rules.override.Overrides;
import dev.sluice.store.disk.CounterJournal;
import dev.sluice.store.disk.StateDirectory;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.store.shared.Fleet;
import dev.sluice.store.shared.SharedBackend;
import dev.sluice.support.tasks.Worker;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import dev.sluice.support.time.Clock;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.logging.Logger;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One node's limiter, with its stores, its rules and the threads that keep them up to date. */
public final class Engine implements AutoCloseable {
    private static final Logger LOG = Logger.getLogger(Engine.class.getName());
    private static final long PATIENCE_SECONDS = 3;
    private static final int LOGGED_MISTAKES = 20;

    private final List<Worker> workers = new CopyOnWriteArrayList<>();
    private final Worker overridesThread = worker("sluice-overrides");
    private final Clock clock;
    private final MemoryStore memory;
    private final @Nullable Fleet fleet;
    private final @Nullable SavedState state;
    private final @Nullable RulesFile file;
    private final HeapSplit heap;
    private final Credentials credentials;
    private final Limiter limiter;
    private final OverriddenRules rules;
    private final Overrides overrides;
    private final List<Future<?>> sweeps = new CopyOnWriteArrayList<>();

    // This object's monitor guards these two.
    private RuleSet loaded;
    private List<CodeRule> added = List.of();

    /**
     * Loads the saved state and the rules. No thread runs until {@link #start}.
     *
     * @param rulesFile if it is null, {@code fixedRules} apply
     * @throws InvalidRulesException if the rules cannot be used
     * @throws BadInputException if the state directory cannot be read
     */
    public Engine(@Nullable Path rulesFile, RuleSet fixedRules, Storage storage, Limiter.Options options, Clock clock) {
        SharedBackend backend = storage.backend();
        StateDirectory directory = storage.directory();

        this.clock = clock;
        memory = new MemoryStore(clock, storage.maxBytes());
        fleet = backend == null ? null : new Fleet(backend, storage.self(), memory, clock);
        heap = new HeapSplit(memory);
        credentials = new Credentials(worker("sluice-tokens"), worker("sluice-keys"), clock);
        file = rulesFile == null
                ? null
                : new RulesFile(rulesFile, heap::freeForRules, edited -> enforceable(edited, backend));
        try {
            // Load the rules first, so that restored counters cannot take the heap that the rules need.
            RuleSet first = prepare(file == null ? enforceable(fixedRules, backend) : file.load());
            loaded = first;
            state = directory == null ? null : new SavedState(directory, memory, fleet, clock);
            limiter = new Limiter(first, fleet != null ? fleet.store() : memory, clock, options);
            rules = new OverriddenRules(first, limiter::reload, clock);
            overrides = new Overrides(rules, backend == null ? null : backend.values(), directory, overridesThread);
        } catch (IOException e) {
            throw new BadInputException(directory + " cannot be read: " + Words.of(e));
        }
    }

    /** Creates a worker thread that is stopped when the engine closes. */
    public Worker worker(String name) {
        Worker worker = new Worker(name);
        workers.add(worker);
        return worker;
    }

    private synchronized RuleSet enforceable(RuleSet rules, @Nullable SharedBackend backend) {
        var unused = CodeRule.addTo(rules, added);
        try {
            credentials.checkNewKeyFile(rules);
        } catch (BadInputException e) {
            throw new InvalidRulesException(List.of(e.getMessage()));
        }
        for (Rule rule : rules.rules()) {
            if (backend != null && !backend.lends() && rule.spec().sharing().sync() == Sharing.Sync.LEASE) {
                throw new InvalidRulesException(List.of("The rule " + Words.quote(rule.name())
                        + " has sync: lease, which " + backend.health().product() + " does not support"));
            }
        }
        return rules;
    }

    private RuleSet prepare(RuleSet next) {
        next.warnings().forEach(warning -> LOG.warning(warning.text()));
        if (file != null) {
            heap.keepForRules(file.neededBytes());
        }
        credentials.follow(next);
        return next;
    }

    /** Adds these rules to those from the file. Throws {@link InvalidRulesException} if they cannot be used. */
    public synchronized void add(List<CodeRule> more) {
        List<CodeRule> all = Stream.concat(added.stream(), more.stream()).toList();
        rules.followFile(CodeRule.addTo(loaded, all));
        added = all;
    }

    private synchronized void follow(RuleSet edited) {
        rules.followFile(CodeRule.addTo(edited, added));
        loaded = edited;
    }

    /**
     * Starts the background work. It waits briefly for the shared store, so that the first requests are not decided
     * without that store or the overrides in it. Several engines may share one {@code sweeper}.
     */
    public void start(Worker sweeper) {
        if (fleet != null) {
            waitBriefly(fleet.start().thenRunAsync(overrides::synchronize, overridesThread));
            overridesThread.every(Overrides.POLL_MICROS, overrides::synchronize);
            sweeps.add(sweeper.repeat(Fleet.SWEEP_MICROS, fleet::sweep));
        }
        if (state != null) {
            state.start(limiter);
        }
        sweeps.add(sweeper.repeat(MemoryStore.SWEEP_MICROS, memory::sweep));
        sweeps.add(sweeper.repeat(OverriddenRules.POLL_MICROS, rules::dropExpired));
        sweeps.add(sweeper.repeat(Credentials.POLL_MICROS, credentials::poll));
        RulesFile watched = file;
        if (watched != null) {
            worker("sluice-rules").every(RulesFile.POLL_MICROS, () -> reload(watched));
        }
    }

    private void reload(RulesFile watched) {
        try {
            RuleSet edited = watched.poll();
            if (edited != null) {
                follow(prepare(edited));
                LOG.info("Reloaded the rules: " + edited.rules().size() + " in force");
            }
        } catch (InvalidRulesException e) {
            LOG.severe("Keeping the old rules, because the edited file has mistakes:\n"
                    + e.mistakes().stream().limit(LOGGED_MISTAKES).collect(Collectors.joining("\n")));
        }
    }

    /** Answers all waiting requests, leaves the fleet, saves the counters and stops the threads. */
    @Override
    public void close() {
        limiter.drain();
        limiter.holds().close();
        try {
            if (fleet != null) {
                waitBriefly(fleet.stop());
            }
        } finally {
            if (state != null) {
                state.close();
            }
            sweeps.forEach(sweep -> sweep.cancel(false));
            workers.forEach(Worker::close);
            credentials.close();
        }
    }

    private static void waitBriefly(CompletableFuture<?> work) {
        try {
            work.get(PATIENCE_SECONDS, TimeUnit.SECONDS);
        } catch (TimeoutException slow) {
            LOG.fine("The shared store is slow to answer, so this node goes on without waiting for it");
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } catch (ExecutionException e) {
            throw new CompletionException(e.getCause());
        }
    }

    /** The rules without the overrides that were made while the node runs. */
    public synchronized RuleSet fileRules() {
        return loaded;
    }

    public Limiter limiter() {
        return limiter;
    }

    public Credentials credentials() {
        return credentials;
    }

    public Overrides overrides() {
        return overrides;
    }

    public MemoryStore memory() {
        return memory;
    }

    public Clock clock() {
        return clock;
    }

    public @Nullable Fleet fleet() {
        return fleet;
    }

    public @Nullable RulesFile rulesFile() {
        return file;
    }

    public @Nullable CounterJournal journal() {
        return state == null ? null : state.journal();
    }
}
