package dev.sluice.rules.identity;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.support.tasks.Futures;
import dev.sluice.support.tasks.Threads;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodySubscribers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jose4j.lang.JoseException;
import org.jspecify.annotations.Nullable;

/** Reads an issuer's keys from a file or a URL. It blocks. */
final class KeyLoader implements AutoCloseable {
    private static final long DEADLINE_SECONDS = 5;
    private static final int MAX_BYTES = 1 << 20;

    private @Nullable Threads threads;
    private @Nullable HttpClient http;

    static boolean isFile(URI location) {
        return location.getScheme().equals("file");
    }

    /** Gives {@code old} itself if nothing has changed. Throws {@link BadInputException} with the cause of any failure. */
    PublicKeys load(URI location, PublicKeys old) {
        try {
            return old.update(isFile(location) ? readFile(location) : discover(location));
        } catch (IOException e) {
            throw new BadInputException(Words.of(e));
        } catch (JoseException | GeneralSecurityException | RuntimeException e) {
            // A parser's message can end with all that it was given.
            throw new BadInputException(
                    Words.printable(String.valueOf(e.getMessage())).replaceFirst("(?<=.{200}).*", ""));
        }
    }

    private static String readFile(URI location) throws IOException {
        try (InputStream in = Files.newInputStream(Path.of(location))) {
            return new String(in.readNBytes(MAX_BYTES), UTF_8);
        }
    }

    /** An OpenID discovery document leads on to the keys. One deadline covers both fetches. */
    private String discover(URI location) throws IOException, JoseException {
        long deadlineNanos = System.nanoTime() + TimeUnit.SECONDS.toNanos(DEADLINE_SECONDS);
        String text = fetch(location, deadlineNanos);
        if (!(PublicKeys.json(text).get("jwks_uri") instanceof String keys)) {
            return text;
        } else if (location.getScheme().equals("https") && !keys.startsWith("https:")) {
            throw new IOException("its jwks_uri does not use https");
        }
        return fetch(location.resolve(keys), deadlineNanos);
    }

    /** The client's own timeout ends with the headers, so it would not notice a body that trickles. */
    private String fetch(URI url, long deadlineNanos) throws IOException {
        CompletableFuture<String> text = new CompletableFuture<>();
        ByteArrayOutputStream body = new ByteArrayOutputStream();
        CompletableFuture<?> exchange = client().sendAsync(
                        HttpRequest.newBuilder(url).build(),
                        head -> BodySubscribers.ofByteArrayConsumer(part -> {
                            if (head.statusCode() != 200) {
                                text.completeExceptionally(
                                        new IOException("the answer had the status " + head.statusCode()));
                            } else if (body.size() > MAX_BYTES) {
                                text.completeExceptionally(new IOException("the answer is larger than 1 MiB"));
                            } else {
                                part.ifPresentOrElse(body::writeBytes, () -> text.complete(body.toString(UTF_8)));
                            }
                        }));
        var unused = exchange.whenComplete((answer, failure) -> {
            if (failure != null) {
                text.completeExceptionally(Futures.cause(failure));
            }
        });
        try {
            return text.get(deadlineNanos - System.nanoTime(), TimeUnit.NANOSECONDS);
        } catch (TimeoutException e) {
            throw new IOException("the answer was not complete within " + DEADLINE_SECONDS + " seconds", e);
        } catch (ExecutionException e) {
            Throwable cause = requireNonNull(e.getCause());
            throw new IOException(requireNonNullElse(cause.getMessage(), "the server cannot be reached"), e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IOException("the fetch was interrupted", e);
        } finally {
            exchange.cancel(true);
        }
    }

    private synchronized HttpClient client() {
        if (http == null) {
            threads = new Threads();
            http = threads.httpClient(HttpClient.newBuilder()
                    .version(HttpClient.Version.HTTP_1_1)
                    .followRedirects(HttpClient.Redirect.NORMAL));
        }
        return http;
    }

    @Override
    public synchronized void close() {
        if (threads != null) {
            threads.close();
        }
    }
}
