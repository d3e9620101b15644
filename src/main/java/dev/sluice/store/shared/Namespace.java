package dev.sluice.store.shared;

import dev.sluice.support.text.BadInputException;

/** Keeps one deployment's keys apart from those of others in a shared store. The name is empty for the default one. */
public record Namespace(String name) {
    public static final Namespace DEFAULT = new Namespace("");

    /** Throws {@link BadInputException} for a name that could change the meaning of a key or of a pattern. */
    public Namespace {
        if (!name.matches("[\\w.-]{0,64}")) {
            throw new BadInputException("a namespace has at most 64 letters, digits, dots, dashes or underscores");
        }
    }

    /** The start of every key. The 1 is the version of the format. */
    public String prefix() {
        return name.isEmpty() ? "sluice:1:" : "sluice:" + name + ":1:";
    }
}
