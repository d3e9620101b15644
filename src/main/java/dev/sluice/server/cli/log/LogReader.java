package dev.sluice.server.cli.log;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.rules.Attributes;
import dev.sluice.rules.request.TrustedProxies;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.zip.GZIPInputStream;

/** Reads logs line by line, and keeps count of the lines that cannot be used. */
public final class LogReader {
    private static final int MAX_LINE_BYTES = 64 * 1024;
    private static final int NAMED_LINES = 5;

    private final LogFormat format;
    private final TreeMap<Long, String> fileAfterLine = new TreeMap<>();
    private final TreeMap<Long, String> firstSkipped = new TreeMap<>();
    private long lines;
    private long skipped;

    public LogReader(TrustedProxies proxies, Attributes attributes) {
        format = new LogFormat(proxies, attributes);
    }

    public void read(String log, Consumer<LogLine> sink) {
        fileAfterLine.put(lines, Words.printable(log));
        try (InputStream raw = log.equals("-") ? System.in : Files.newInputStream(Path.of(log));
                InputStream in =
                        log.toLowerCase(Locale.ROOT).endsWith(".gz") ? new GZIPInputStream(raw, 1 << 16) : raw) {
            split(in, sink);
        } catch (IOException e) {
            throw new BadInputException(Words.printable(log) + ": " + Words.of(e));
        }
    }

    /** Splits at LF, CRLF or CR in a buffer of fixed size, so that no line, however long, takes more memory. */
    private void split(InputStream in, Consumer<LogLine> sink) throws IOException {
        byte[] buffer = new byte[2 * MAX_LINE_BYTES];
        int held = 0;
        byte previous = 0;
        for (int read; (read = in.read(buffer, held, buffer.length - held)) >= 0; ) {
            int start = 0;
            for (int i = held; i < held + read; i++) {
                if (buffer[i] == '\n' && previous == '\r') {
                    start = i + 1;
                } else if (buffer[i] == '\n' || buffer[i] == '\r') {
                    line(buffer, start, i, sink);
                    start = i + 1;
                }
                previous = buffer[i];
            }
            held = Math.min(held + read - start, MAX_LINE_BYTES + 1);
            System.arraycopy(buffer, start, buffer, 0, held);
        }
        if (held > 0) {
            line(buffer, 0, held, sink);
        }
    }

    private void line(byte[] buffer, int start, int end, Consumer<LogLine> sink) {
        lines++;
        if (end - start > MAX_LINE_BYTES) {
            skip(lines, "the line is longer than 64 KiB");
            return;
        }
        String text = new String(buffer, start, end - start, UTF_8);
        text = (text.startsWith("\uFEFF") ? text.substring(1) : text).strip();
        try {
            if (!text.isEmpty()) {
                sink.accept(format.read(lines, text));
            }
        } catch (BadInputException e) {
            skip(lines, e.getMessage());
        }
    }

    public void skip(long line, String cause) {
        skipped++;
        firstSkipped.put(line, cause);
        if (firstSkipped.size() > NAMED_LINES) {
            firstSkipped.pollLastEntry();
        }
    }

    public long skipped() {
        return skipped;
    }

    public void reportSkipped(PrintWriter err) {
        firstSkipped.forEach((line, cause) -> {
            Map.Entry<Long, String> file = fileAfterLine.lowerEntry(line);
            err.println(file.getValue() + ":" + (line - file.getKey()) + ": skipped: " + cause);
        });
        if (skipped > NAMED_LINES) {
            err.println("... and " + (skipped - NAMED_LINES) + " more");
        }
        err.flush();
    }
}
