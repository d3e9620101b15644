package dev.sluice.api;

import dev.sluice.http.Problem;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** What stands behind a {@link Permit}: a decision that was made in this process, or a server's reply. */
interface Answer {
    /** Stands for a wait or a count that is not known. */
    long UNKNOWN = -1;

    boolean granted();

    boolean decided();

    @Nullable
    String refusedBy();

    /** How long until a refused call would fit. */
    long retryMillis();

    long remaining();

    /** Why the call was not granted. */
    Problem problem();

    void writeHeaders(BiConsumer<CharSequence, CharSequence> header);

    /** Settles a granted call. Null stands for what was not reported. */
    CompletableFuture<?> settle(@Nullable Long cost, @Nullable Integer status);
}
