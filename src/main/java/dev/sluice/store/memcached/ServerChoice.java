package dev.sluice.store.memcached;

import dev.sluice.rules.limit.CounterKey;
import java.util.List;

/** Picks a key's server by rendezvous hashing, so the order of the list does not matter, and a change moves few keys. */
record ServerChoice(List<MemcachedServer> all) {
    MemcachedServer of(CounterKey key) {
        MemcachedServer best = all.get(0);
        for (int i = 1; i < all.size(); i++) {
            best = score(key, all.get(i)) > score(key, best) ? all.get(i) : best;
        }
        return best;
    }

    private static long score(CounterKey key, MemcachedServer server) {
        long mixed = (key.high() ^ server.seed) * 0x9e3779b97f4a7c15L;
        return (mixed ^ (mixed >>> 32)) * 0xbf58476d1ce4e5b9L;
    }
}
