package dev.sluice.store.memcached;

import dev.sluice.rules.limit.CounterKey;
import java.util.List;

/** Picks a key's server by rendezvous hashing, so the order of the list does not matter, and a change moves few keys. */
final class ServerChoice {
    private final List<MemcachedServer> servers;
    private final long[] seeds;

    ServerChoice(List<MemcachedServer> servers) {
        this.servers = servers;
        this.seeds = servers.stream()
                .mapToLong(server -> CounterKey.of(server.name).high())
                .toArray();
    }

    MemcachedServer of(CounterKey key) {
        int best = 0;
        for (int i = 1; i < seeds.length; i++) {
            best = score(key, i) > score(key, best) ? i : best;
        }
        return servers.get(best);
    }

    private long score(CounterKey key, int server) {
        long mixed = (key.high() ^ seeds[server]) * 0x9e3779b97f4a7c15L;
        return (mixed ^ (mixed >>> 32)) * 0xbf58476d1ce4e5b9L;
    }

    List<MemcachedServer> all() {
        return servers;
    }
}
