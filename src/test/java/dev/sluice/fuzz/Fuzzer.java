package dev.sluice.fuzz;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.stream.Stream;

/** Feeds one of Sluice's parsers. Anything that it throws is a finding, so it catches the parser's own way to refuse an input. */
public interface Fuzzer {
    /** Inputs to start from, and every input that has ever been a finding. Each character stands for one byte. */
    List<String> seeds();

    void accept(byte[] input);

    /** The seed for a text in UTF-8. */
    static String utf8(String text) {
        return new String(text.getBytes(UTF_8), ISO_8859_1);
    }

    /** Long texts in other scripts than Latin. The first few have been far slower to fold or to normalise than their length explains. */
    static Stream<String> foreignTexts() {
        return Stream.of(
                        "Σ".repeat(3_000),
                        "İß".repeat(1_500),
                        "a" + "\u0301".repeat(1_900) + "\u0316".repeat(1_900),
                        "Привет ﷺ 名前 ｶﾞ 𐐀 ".repeat(99))
                .map(Fuzzer::utf8);
    }

    /** The processor time that one byte of input explains. It is many times what the parser usually takes. */
    default long nanosPerByte() {
        return 1_000;
    }

    /** Feeds the parser, and also fails if that takes far too long. Only the fastest of several tries counts, so that cold code does not. */
    default void check(byte[] input) {
        check(input, 1);
    }

    /** The same for code that runs {@code slowdown} times slower than it does in production. */
    default void check(byte[] input, int slowdown) {
        java.lang.management.ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        long allowed = slowdown * nanosPerByte() * (input.length + 3_000L);
        long fastest = Long.MAX_VALUE;
        for (int tries = 0; tries < 20 && fastest > allowed; tries++) {
            long began = threads.getCurrentThreadCpuTime();
            accept(input);
            fastest = Math.min(fastest, threads.getCurrentThreadCpuTime() - began);
        }
        assertThat(fastest).as("Nanoseconds for %d bytes", input.length).isLessThanOrEqualTo(allowed);
    }
}
