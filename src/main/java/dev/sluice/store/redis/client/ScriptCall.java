package dev.sluice.store.redis.client;

import java.util.List;

/** One step of a script, on keys that share a hash slot. Calls that arrive together go to Redis as one batch. */
public abstract class ScriptCall {
    /** The router keeps these up to date as it follows redirections. */
    int slot;

    int redirects;
    boolean asking;

    /** Whether the call must not share a batch with calls on other keys. */
    boolean alone;

    public abstract List<String> keys();

    /** Ends the call without a result. It does nothing if the call has already ended. */
    public abstract void fail(Throwable failure);
}
