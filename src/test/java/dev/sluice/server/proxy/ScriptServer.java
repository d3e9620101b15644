package dev.sluice.server.proxy;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.BufferedReader;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.CharBuffer;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.Collectors;

/** A backend that plays the {@link Script} whose number is the request's path. */
final class ScriptServer implements AutoCloseable {
    private final ServerSocket server = new ServerSocket(0, 256, InetAddress.getLoopbackAddress());
    private final ExecutorService threads = Executors.newCachedThreadPool();

    ScriptServer() throws IOException {
        var unused = threads.submit(() -> {
            while (true) {
                Socket socket = server.accept();
                var unusedConnection = threads.submit(() -> serve(socket));
            }
        });
    }

    private static Void serve(Socket socket) throws IOException {
        try (socket) {
            socket.setTcpNoDelay(true);
            BufferedReader in = new BufferedReader(new InputStreamReader(socket.getInputStream(), ISO_8859_1));
            for (String line; (line = in.readLine()) != null; ) {
                Script script = Script.of(Integer.parseInt(line.split(" ", -1)[1].substring(1)));
                Map<String, String> headers = headers(in);
                String got = script.early() ? "nothing" : line.split(" ", -1)[0] + " " + body(in, headers);
                socket.getOutputStream().write(script.answer(got).getBytes(ISO_8859_1));
                if (script.closes()) {
                    break;
                }
            }
        }
        return null;
    }

    private static Map<String, String> headers(BufferedReader in) {
        return in.lines()
                .takeWhile(line -> !line.isEmpty())
                .map(line -> line.split(": ", 2))
                .collect(Collectors.toMap(pair -> pair[0].toLowerCase(Locale.ROOT), pair -> pair[1]));
    }

    private static String body(BufferedReader in, Map<String, String> headers) throws IOException {
        if (!headers.containsKey("transfer-encoding")) {
            return read(in, Integer.parseInt(headers.getOrDefault("content-length", "0")))
                            .hashCode() + " {}";
        }
        StringBuilder body = new StringBuilder();
        for (int size; (size = Integer.parseInt(in.readLine(), 16)) > 0; in.readLine()) {
            body.append(read(in, size));
        }
        return body.toString().hashCode() + " " + headers(in);
    }

    private static String read(BufferedReader in, int count) throws IOException {
        CharBuffer text = CharBuffer.allocate(count);
        while (text.hasRemaining()) {
            if (in.read(text) < 0) {
                throw new EOFException();
            }
        }
        return text.flip().toString();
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
