package dev.sluice.server.proxy;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Consumer;

/** A backend that writes whatever bytes a test chooses, in answer to requests without a body. */
final class ScriptedBackend implements AutoCloseable {
    /** Answers one request. Each character that it sends is one byte. */
    interface Script {
        void answer(String path, Consumer<String> send) throws InterruptedException;
    }

    private final ServerSocket server = new ServerSocket(0, 256, InetAddress.getLoopbackAddress());
    private final ExecutorService threads = Executors.newCachedThreadPool();

    ScriptedBackend(Script script) throws IOException {
        var unused = threads.submit(() -> {
            while (true) {
                Socket socket = server.accept();
                var unusedConnection = threads.submit(() -> serve(socket, script));
            }
        });
    }

    private static Void serve(Socket socket, Script script) throws IOException, InterruptedException {
        try (socket) {
            BufferedReader in = new BufferedReader(new InputStreamReader(socket.getInputStream(), ISO_8859_1));
            PrintStream out = new PrintStream(socket.getOutputStream(), true, ISO_8859_1);
            for (String line; (line = in.readLine()) != null; ) {
                var unusedHeaders =
                        in.lines().takeWhile(header -> !header.isEmpty()).toList();
                script.answer(line.split(" ", -1)[1], out::print);
            }
        }
        return null;
    }

    static String ok(String body) {
        return "HTTP/1.1 200 OK\r\nContent-Length: " + body.length() + "\r\n\r\n" + body;
    }

    int port() {
        return server.getLocalPort();
    }

    @Override
    public void close() throws IOException {
        server.close();
        threads.shutdownNow();
    }
}
