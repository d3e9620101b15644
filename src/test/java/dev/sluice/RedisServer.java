package dev.sluice;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A real Redis on a free loopback port, and a plain client for it. */
public final class RedisServer implements AutoCloseable {
    private final int port = Child.freePort();
    private final Path folder;
    private final List<String> settings;
    private Map<String, String> environment = Map.of();
    private Child child;
    private Socket socket;
    private DataInputStream in;

    /** Each setting is a line of redis.conf. The server is not started yet. */
    public RedisServer(String... settings) {
        this.settings = List.of(settings);
        try {
            folder = Files.createTempDirectory(Files.createDirectories(Path.of("target", "redis")), "server")
                    .toAbsolutePath();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public RedisServer with(Map<String, String> variables) {
        environment = variables;
        return this;
    }

    /** Starts it, or starts it again without its data. */
    public RedisServer start() {
        String program = Programs.require("redis-server", "redis-server");
        Path conf = folder.resolve("redis.conf");
        try {
            Files.writeString(
                    conf,
                    "bind 127.0.0.1\nport " + port + "\nsave \"\"\ndir \"" + folder + "\"\n"
                            + String.join("\n", settings) + "\n");
            boolean sentinel = settings.stream().anyMatch(line -> line.startsWith("sentinel"));
            ProcessBuilder server = sentinel
                    ? new ProcessBuilder(program, conf.toString(), "--sentinel")
                    : new ProcessBuilder(program, conf.toString());
            server.environment().putAll(environment);
            child = new Child(server);
            child.awaitPort(port);
            socket = new Socket(InetAddress.getLoopbackAddress(), port);
            socket.setSoTimeout(30_000);
            socket.setTcpNoDelay(true);
            in = new DataInputStream(new BufferedInputStream(socket.getInputStream()));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return this;
    }

    /** Three primaries that share the slots, each of which goes on when another is down. */
    public static List<RedisServer> cluster() {
        List<RedisServer> nodes = new ArrayList<>();
        for (int i = 0; i < 3; i++) {
            int bus = Child.freePort();
            RedisServer node = new RedisServer(
                            "cluster-enabled yes",
                            "cluster-port " + bus,
                            "cluster-require-full-coverage no",
                            "cluster-node-timeout 2000")
                    .start();
            node.call("CLUSTER", "ADDSLOTSRANGE", i * 16_384 / 3, (i + 1) * 16_384 / 3 - 1);
            node.call("CLUSTER", "SET-CONFIG-EPOCH", i + 1);
            nodes.forEach(earlier -> earlier.call("CLUSTER", "MEET", "127.0.0.1", node.port, bus));
            nodes.add(node);
        }
        Child.eventually(() -> nodes.stream()
                .map(node -> node.text("CLUSTER", "INFO"))
                .allMatch(info -> info.contains("cluster_state:ok") && info.contains("cluster_slots_ok:16384")));
        return nodes;
    }

    /** The reply, flattened: one string for each value in it. */
    public synchronized List<String> call(Object... words) {
        StringBuilder command = new StringBuilder("*" + words.length + "\r\n");
        Stream.of(words)
                .map(String::valueOf)
                .forEach(word -> command.append('$')
                        .append(word.length())
                        .append("\r\n")
                        .append(word)
                        .append("\r\n"));
        try {
            socket.getOutputStream().write(command.toString().getBytes(ISO_8859_1));
            List<String> values = new ArrayList<>();
            read(values);
            return values;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void read(List<String> values) throws IOException {
        int type = in.readByte();
        StringBuilder line = new StringBuilder();
        for (int c = in.readByte(); c != '\r'; c = in.readByte()) {
            line.append((char) c);
        }
        in.readByte();
        switch (type) {
            case '-' -> throw new IllegalStateException(line.toString());
            case '*' -> {
                for (int i = Integer.parseInt(line.toString()); i > 0; i--) {
                    read(values);
                }
            }
            case '$' -> {
                int length = Integer.parseInt(line.toString());
                if (length >= 0) {
                    values.add(new String(in.readNBytes(length + 2), 0, length, ISO_8859_1));
                }
            }
            default -> values.add(line.toString());
        }
    }

    public String text(Object... words) {
        return String.join("\n", call(words));
    }

    public long number(Object... words) {
        return Long.parseLong(text(words));
    }

    /** A figure from INFO, by the text that comes before it; 0 if it is not there. */
    public double info(String label) {
        Matcher figure = Pattern.compile(Pattern.quote(label) + "([0-9.]+)").matcher(text("INFO", "everything"));
        return figure.find() ? Double.parseDouble(figure.group(1)) : 0;
    }

    /** How often the deciding script has been called. */
    public long scriptCalls() {
        return (long) info("cmdstat_evalsha:calls=");
    }

    public List<String> counterKeys() {
        return call("KEYS", "sluice:1:{*");
    }

    public int port() {
        return port;
    }

    public String uri() {
        return "redis://127.0.0.1:" + port;
    }

    /** The setting that points a node at these servers. */
    public static String hosts(RedisServer... servers) {
        return "quarkus.redis.hosts=" + Stream.of(servers).map(RedisServer::uri).collect(Collectors.joining(","));
    }

    /** Moves one key to another primary of the Cluster, leaves its slot migrating, and returns the slot. */
    public long migrate(String key, RedisServer to) {
        long slot = number("CLUSTER", "KEYSLOT", key);
        to.call("CLUSTER", "SETSLOT", slot, "IMPORTING", text("CLUSTER", "MYID"));
        call("CLUSTER", "SETSLOT", slot, "MIGRATING", to.text("CLUSTER", "MYID"));
        call("MIGRATE", "127.0.0.1", to.port(), key, 0, 5_000);
        return slot;
    }

    public void signal(String name) {
        child.signal(name);
    }

    /** Kills it. */
    @Override
    public void close() {
        if (child != null) {
            child.close();
            child = null;
            try {
                socket.close();
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }
}
