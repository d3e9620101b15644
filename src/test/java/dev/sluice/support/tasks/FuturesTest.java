package dev.sluice.support.tasks;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.fail;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;

class FuturesTest {
    private final CompletableFuture<String> first = new CompletableFuture<>();

    @Test
    void aCancellationStopsWhicheverStepIsUnderWay() {
        CompletableFuture<String> second = new CompletableFuture<>();
        CompletableFuture<String> early = Futures.then(first, any -> fail("The second step must not start"));
        CompletableFuture<String> late = Futures.then(first, any -> second);
        assertThat(early.cancel(false)).isTrue();
        first.complete("");
        assertThat(late.cancel(false)).isTrue();
        assertThat(List.of(early, late, second)).allMatch(CompletableFuture::isCancelled);
    }

    @Test
    void aResultThatWasAcquiredDuringTheCancellationIsNotLost() {
        AtomicReference<CompletableFuture<String>> result = new AtomicReference<>();
        result.set(Futures.then(first, any -> {
            result.get().cancel(false);
            return CompletableFuture.completedFuture("a slot");
        }));
        first.complete("");
        assertThat(result.get()).isCompletedWithValue("a slot");
    }
}
