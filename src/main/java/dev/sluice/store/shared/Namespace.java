package dev.sluice.store.shared;

import dev.sluice.support.text.BadInputException;
import java.nio.file.Path;

/** Keeps one deployment's keys apart from those of others in a shared store. The name is empty for the default one. */
public record Namespace(String name) {
    public static final Namespace DEFAULT = new Namespace("");

    /** Throws {@link BadInputException} for a name that could change the meaning of a key or of a pattern. */
    public Namespace {
        if (!name.matches("[\\w.-]{0,64}")) {
            throw new BadInputException("a namespace has at most 64 letters, digits, dots, dashes or underscores");
        }
    }

    /**
     * Returns this namespace's folder in the state directory. Each namespace has its own, so that a node does not carry
     * its saved overrides from one into another.
     */
    public Path folderIn(Path stateDirectory) {
        return name.isEmpty() ? stateDirectory : stateDirectory.resolve("namespace-" + name);
    }

    /** Returns the text to append to the store's name in a message. */
    public String described() {
        return name.isEmpty() ? "" : ", in the namespace " + name;
    }

    /** The start of every key. The 1 is the version of the format. */
    public String prefix() {
        return name.isEmpty() ? "sluice:1:" : "sluice:" + name + ":1:";
    }
}
