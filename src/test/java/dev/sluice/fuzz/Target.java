package dev.sluice.fuzz;

import java.util.logging.Level;
import java.util.logging.Logger;

/** What Jazzer calls. Its argument is the class of a {@link Fuzzer}. */
public final class Target {
    private static Fuzzer fuzzer;

    private Target() {}

    public static void fuzzerInitialize(String[] arguments) throws ReflectiveOperationException {
        Logger.getLogger("").setLevel(Level.OFF);
        fuzzer = Class.forName(arguments[0])
                .asSubclass(Fuzzer.class)
                .getConstructor()
                .newInstance();
    }

    public static void fuzzerTestOneInput(byte[] input) {
        // Jazzer traces every comparison and branch, which can make a parser over twenty times slower.
        fuzzer.check(input, 40);
    }
}
