package dev.sluice.fuzz;

import java.util.List;

/** Feeds one of Sluice's parsers. Anything that it throws is a finding, so it catches the parser's own way to refuse an input. */
public interface Fuzzer {
    /** Inputs to start from, and every input that has ever been a finding. Each character stands for one byte. */
    List<String> seeds();

    void accept(byte[] input);
}
