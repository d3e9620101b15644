package dev.sluice.server.proxy;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.TreeMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;

/** A backend with a thread for each request, which goes on working when its client hangs up. */
final class Backend implements AutoCloseable {
    final AtomicInteger requests = new AtomicInteger();
    final AtomicInteger working = new AtomicInteger();
    final AtomicInteger mostAtOnce = new AtomicInteger();

    /** Each request to {@code /hold} and each event of {@code /events} waits for a permit here. */
    final Semaphore go = new Semaphore(0);

    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final HttpServer server;

    Backend() throws IOException {
        server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 256);
        server.setExecutor(threads);
        server.createContext("/", exchange -> {
            requests.incrementAndGet();
            serve(exchange);
            exchange.close();
        });
        server.start();
    }

    private void serve(HttpExchange exchange) throws IOException {
        long received = exchange.getRequestBody().transferTo(OutputStream.nullOutputStream());
        OutputStream out = exchange.getResponseBody();
        switch (exchange.getRequestURI().getPath()) {
            case "/hold", "/crash" -> {
                mostAtOnce.accumulateAndGet(working.incrementAndGet(), Math::max);
                go.acquireUninterruptibly();
                working.decrementAndGet();
                if (exchange.getRequestURI().getPath().equals("/crash")) {
                    throw new IOException("The server closes the connection when a handler fails");
                }
                exchange.sendResponseHeaders(200, -1);
            }
            case "/wrong" -> exchange.sendResponseHeaders(401, -1);
            case "/cost" -> {
                exchange.getResponseHeaders().add("X-Sluice-Cost", "600");
                exchange.sendResponseHeaders(200, -1);
            }
            case "/events" -> {
                exchange.sendResponseHeaders(200, 0);
                for (int event = 0; event < 2; event++) {
                    out.write(("data: " + event + "\n").getBytes(UTF_8));
                    out.flush();
                    go.acquireUninterruptibly();
                }
            }
            case "/as-much" -> {
                exchange.sendResponseHeaders(200, received);
                byte[] block = new byte[1 << 16];
                for (long left = received; left > 0; left -= block.length) {
                    out.write(block, 0, (int) Math.min(left, block.length));
                }
            }
            default -> {
                byte[] echo = (exchange.getRequestURI() + " " + received + " "
                                + new TreeMap<>(exchange.getRequestHeaders()))
                        .getBytes(UTF_8);
                exchange.sendResponseHeaders(200, echo.length);
                out.write(echo);
            }
        }
    }

    String url() {
        return "http://127.0.0.1:" + server.getAddress().getPort();
    }

    @Override
    public void close() {
        go.release(10_000);
        server.stop(0);
        threads.shutdown();
    }
}
