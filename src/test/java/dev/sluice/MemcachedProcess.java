package dev.sluice;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/** A real Memcached on a free loopback port. */
public final class MemcachedProcess implements AutoCloseable {
    private final int port = Child.freePort();
    private final List<String> options;
    private Child child;

    public MemcachedProcess(String... options) {
        this.options = List.of(options);
    }

    /** Starts it, or starts it again without its data. */
    public MemcachedProcess start() {
        List<String> command = new ArrayList<>(List.of(
                Programs.require("memcached", "memcached"),
                "-l",
                "127.0.0.1",
                "-p",
                Integer.toString(port),
                "-u",
                System.getProperty("user.name")));
        command.addAll(options);
        child = new Child(new ProcessBuilder(command)).awaitPort(port);
        return this;
    }

    /** Sends a command of the text protocol, in which each character is one byte, and returns the whole answer. */
    public String call(String command) {
        try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
            socket.setSoTimeout(30_000);
            socket.getOutputStream().write((command + "\r\nquit\r\n").getBytes(ISO_8859_1));
            return new String(socket.getInputStream().readAllBytes(), ISO_8859_1);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public long statistic(String name) {
        return Pattern.compile("STAT " + name + " (\\d+)")
                .matcher(call("stats"))
                .results()
                .mapToLong(found -> Long.parseLong(found.group(1)))
                .sum();
    }

    public String host() {
        return "127.0.0.1:" + port;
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
        }
    }
}
