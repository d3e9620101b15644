package dev.sluice;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** A process that a test started, with its output in a file. */
public final class Child implements AutoCloseable {
    private static final int PORTS_OF_A_FORK = 3_000;

    /** Test classes run in up to four JVMs at once, and each of those has ports of its own. */
    private static final int FIRST_PORT = 20_000 + Integer.getInteger("fork", 0) % 4 * PORTS_OF_A_FORK;

    private static final AtomicInteger NEXT_PORT =
            new AtomicInteger(ThreadLocalRandom.current().nextInt(10_000));

    private final Process process;
    private final Path output;
    private final Thread reaper = new Thread(this::kill);

    public Child(String... command) {
        this(new ProcessBuilder(command));
    }

    public Child(ProcessBuilder builder) {
        try {
            output = Files.createTempFile("sluice-test", ".log");
            output.toFile().deleteOnExit();
            process = builder.redirectErrorStream(true)
                    .redirectOutput(output.toFile())
                    .start();
            Runtime.getRuntime().addShutdownHook(reaper);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** A free port below the range of outgoing connections, so that it is still free when a server restarts on it. */
    public static int freePort() {
        while (true) {
            try (ServerSocket socket = new ServerSocket(
                    FIRST_PORT + NEXT_PORT.incrementAndGet() % PORTS_OF_A_FORK, 1, InetAddress.getLoopbackAddress())) {
                return socket.getLocalPort();
            } catch (IOException taken) {
                // Try the next.
            }
        }
    }

    public Child awaitPort(int port) {
        eventually(() -> {
            assertThat(process.isAlive()).withFailMessage(this::output).isTrue();
            try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
                return socket.isConnected();
            } catch (IOException e) {
                return false;
            }
        });
        return this;
    }

    /** Waits for something that another process does. The bound is a guard against hanging, not a measure. */
    public static void eventually(Callable<Boolean> condition) {
        await().pollInSameThread()
                .pollInterval(Duration.ofMillis(20))
                .atMost(Duration.ofSeconds(40))
                .until(condition);
    }

    public int exitCode() {
        return exitCode(Duration.ofMinutes(2));
    }

    public int exitCode(Duration patience) {
        return process.onExit()
                .orTimeout(patience.toSeconds(), TimeUnit.SECONDS)
                .join()
                .exitValue();
    }

    public String output() {
        try {
            return new String(Files.readAllBytes(output), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public long pid() {
        return process.pid();
    }

    public void signal(String name) {
        try (Child kill = new Child("sh", "-c", "kill -" + name + " " + pid())) {
            assertThat(kill.exitCode()).isZero();
        }
    }

    private void kill() {
        List<ProcessHandle> descendants = process.descendants().toList();
        process.destroyForcibly().onExit().join();
        descendants.forEach(ProcessHandle::destroyForcibly);
    }

    @Override
    public void close() {
        kill();
        Runtime.getRuntime().removeShutdownHook(reaper);
    }
}
