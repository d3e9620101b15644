package dev.sluice.store.redis.client;

import java.net.URI;

/** One Redis server, and the URI with its credentials. Only its address is ever shown. */
record Endpoint(URI uri) {
    /** Another server of the same deployment, with the same credentials. A blank host means this one's. */
    Endpoint at(String host, int port) {
        String name = host.isEmpty() || host.equals("?") ? uri.getHost() : host;
        return with(
                (name.contains(":") && !name.startsWith("[") ? "[" + name + "]" : name) + ":" + port, uri.getRawPath());
    }

    /** Sentinels have no databases to select. */
    Endpoint withoutDatabase() {
        return with(toString(), "");
    }

    private Endpoint with(String address, String path) {
        return new Endpoint(
                URI.create(uri.getScheme() + "://" + (uri.getRawUserInfo() == null ? "" : uri.getRawUserInfo() + "@")
                        + address + path + (uri.getRawQuery() == null ? "" : "?" + uri.getRawQuery())));
    }

    @Override
    public String toString() {
        return uri.getHost() == null ? uri.getPath() : uri.getHost() + ":" + (uri.getPort() < 0 ? 6379 : uri.getPort());
    }
}
