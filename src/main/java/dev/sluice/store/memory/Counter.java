package dev.sluice.store.memory;

import dev.sluice.algorithm.CounterState;
import dev.sluice.core.CounterSpec;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import org.jspecify.annotations.Nullable;

/** One atomic reference to a counter's content. */
final class Counter {
    private static final VarHandle CONTENT = contentHandle();

    private volatile Content content;

    Counter(CounterState state) {
        content = state;
    }

    /** The current state, after sealing an open log or finishing a commit; null once retired. */
    @Nullable
    CounterState state() {
        while (true) {
            Content seen = content;
            if (seen instanceof CounterState state) {
                return state;
            } else if (seen instanceof AppendableLog open) {
                replace(open, open.seal());
            } else if (seen instanceof Commit commit) {
                commit.finish();
            } else {
                return null;
            }
        }
    }

    /** A live log stays open, or each sweep would put its next charge on the slow way. */
    @Nullable
    CounterState stateIfIdle(CounterSpec spec, long nowMicros) {
        CounterState state = content instanceof AppendableLog open && !open.idle(spec, nowMicros) ? null : state();
        return state != null && state.idle(spec, nowMicros) ? state : null;
    }

    Content content() {
        return content;
    }

    boolean replace(Content expected, Content next) {
        return CONTENT.compareAndSet(this, expected, next);
    }

    private static VarHandle contentHandle() {
        try {
            return MethodHandles.lookup().findVarHandle(Counter.class, "content", Content.class);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("Counter.content", e);
        }
    }
}
