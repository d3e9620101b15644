package dev.sluice.store.redis.client;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.support.text.Words;
import java.net.URI;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * One Redis server, and how to sign in to it. Messages show only its address, never the credentials.
 *
 * @param configured the URI from the settings, which gives the scheme, the credentials and the database
 * @param selectsDatabase is false for a Sentinel, which has no databases
 */
public record Endpoint(URI configured, String host, int port, boolean selectsDatabase) {
    Endpoint(URI uri) {
        this(uri, requireNonNullElse(uri.getHost(), ""), uri.getPort() < 0 ? 6379 : uri.getPort(), true);
    }

    /** Another server of the same deployment. An empty host means this one's. */
    Endpoint at(String otherHost, int otherPort) {
        String name = otherHost.isEmpty() ? host : otherHost;
        return new Endpoint(
                configured, name.contains(":") && !name.startsWith("[") ? "[" + name + "]" : name, otherPort, true);
    }

    Endpoint withoutDatabase() {
        return new Endpoint(configured, host, port, false);
    }

    boolean usesTls() {
        return configured.getScheme().equals("rediss");
    }

    /** The URI for the client, with this host, and with or without the configured URI's credentials. */
    String uri(String reachableHost, boolean credentials) {
        String query = Stream.of(
                        requireNonNullElse(configured.getRawQuery(), "").split("&", -1))
                .filter(pair -> !pair.isEmpty() && (selectsDatabase || !pair.startsWith("db=")))
                .filter(pair -> credentials || !pair.matches("(user|password)=.*"))
                .collect(Collectors.joining("&"));
        // The client decodes credentials as if they were a form, in which a plus sign is a space.
        String user = credentials && configured.getRawUserInfo() != null
                ? configured.getRawUserInfo().replace("+", "%2B") + "@"
                : "";
        return configured.getScheme() + "://" + user + (host.isEmpty() ? "" : reachableHost + ":" + port)
                + (selectsDatabase || host.isEmpty() ? configured.getRawPath() : "")
                + (query.isEmpty() ? "" : "?" + query);
    }

    @Override
    public String toString() {
        return host.isEmpty() ? configured.getPath() : Words.printable(host) + ":" + port;
    }
}
