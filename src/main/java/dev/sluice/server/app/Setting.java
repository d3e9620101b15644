package dev.sluice.server.app;

import dev.sluice.rules.file.InvalidRulesException;
import dev.sluice.rules.request.AddressRanges;
import dev.sluice.support.text.BadInputException;
import io.quarkus.runtime.configuration.ConfigurationException;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Turns a mistake in a setting into the one kind of failure that Quarkus prints without a stack trace. */
final class Setting {
    private Setting() {}

    static <T extends @Nullable Object> T checked(String name, Supplier<T> value) {
        try {
            return value.get();
        } catch (BadInputException e) {
            throw new ConfigurationException(name + ": " + e.getMessage());
        } catch (InvalidRulesException e) {
            throw new ConfigurationException("The rules cannot be used:\n" + String.join("\n", e.mistakes()));
        }
    }

    static AddressRanges ranges(String name, List<String> entries) {
        return checked(name, () -> new AddressRanges(entries));
    }

    static void require(boolean holds, String name, String must) {
        if (!holds) {
            throw new ConfigurationException(name + " must be " + must);
        }
    }
}
