package dev.sluice.identity;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.core.Clock;
import dev.sluice.core.Micros;
import dev.sluice.util.ThrottledLog;
import dev.sluice.util.Words;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import org.jose4j.http.Get;
import org.jose4j.lang.JoseException;

/** Keeps an issuer's keys up to date. If they cannot be read, the old ones stay. */
final class KeySource {
    private static final ThrottledLog LOG = new ThrottledLog(KeySource.class);
    private static final long REFRESH_MICROS = 5 * Micros.MINUTE;

    /** Unknown key ids, however many, and failures cause at most one fetch in this time. */
    private static final long RETRY_MICROS = 5 * Micros.SECOND;

    private static final int TIMEOUT_MILLIS = 5_000;
    private static final int MAX_BYTES = 1 << 20;

    private final URI location;
    private final Clock clock;
    private volatile PublicKeys keys = PublicKeys.NONE;
    private volatile boolean wanted;
    private long triedMicros;

    KeySource(URI location, Clock clock) {
        this.location = location;
        this.clock = clock;
        refresh();
    }

    URI location() {
        return location;
    }

    PublicKeys keys() {
        return keys;
    }

    /** A token has named a key that is not known. */
    void want() {
        wanted = true;
    }

    /** Reads the keys if that is due. This blocks, and is for one thread at a time. */
    void poll() {
        if (isFile() || clock.nowMicros() - triedMicros >= (wanted ? RETRY_MICROS : REFRESH_MICROS)) {
            refresh();
        }
    }

    private boolean isFile() {
        return location.getScheme().equals("file");
    }

    private void refresh() {
        triedMicros = clock.nowMicros();
        wanted = false;
        try {
            keys = keys.update(isFile() ? readFile() : fetch());
        } catch (IOException | JoseException | GeneralSecurityException | RuntimeException e) {
            wanted = true;
            LOG.warn(() -> "The keys at " + location + " cannot be read, so only the keys known so far are accepted: "
                    + Words.printable(String.valueOf(e.getMessage())).replaceFirst("(?<=.{200}).*", ""));
        }
    }

    private String readFile() throws IOException {
        try (InputStream in = Files.newInputStream(Path.of(location))) {
            return new String(in.readNBytes(MAX_BYTES), UTF_8);
        }
    }

    private String fetch() throws IOException {
        Get get = new Get();
        get.setConnectTimeout(TIMEOUT_MILLIS);
        get.setReadTimeout(TIMEOUT_MILLIS);
        get.setRetries(0);
        get.setResponseBodySizeLimit(MAX_BYTES);
        return get.get(location.toString()).getBody();
    }
}
