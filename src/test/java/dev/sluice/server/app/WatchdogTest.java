package dev.sluice.server.app;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class WatchdogTest {
    private final List<String> causes = new ArrayList<>();

    @Test
    void aLoopThatRunsIsLeftAloneAndOneThatIsStuckOrDeadIsNot() {
        Watchdog healthy = new Watchdog(List.<Executor>of(Runnable::run), causes::add);
        Watchdog stuck = new Watchdog(List.<Executor>of(task -> {}), causes::add);
        IntStream.range(0, 100).forEach(i -> healthy.check());
        IntStream.range(0, Watchdog.PATIENCE_CHECKS).forEach(i -> stuck.check());
        assertThat(causes).isEmpty();

        stuck.check();
        ExecutorService dead = Executors.newSingleThreadExecutor();
        dead.shutdown();
        new Watchdog(List.of(dead), causes::add).check();
        assertThat(causes).containsExactly("an event loop has not run for 30 seconds", "an event loop has ended");
    }
}
