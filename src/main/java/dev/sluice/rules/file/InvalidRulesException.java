package dev.sluice.rules.file;

import java.util.List;

/** A rules file that cannot be used. */
public final class InvalidRulesException extends RuntimeException {
    private final List<String> mistakes;

    public InvalidRulesException(List<String> mistakes) {
        super(String.join("\n", mistakes), null, false, false);
        this.mistakes = mistakes;
    }

    /** Each as {@code file:line: cause}, in the order of the file. */
    public List<String> mistakes() {
        return mistakes;
    }
}
