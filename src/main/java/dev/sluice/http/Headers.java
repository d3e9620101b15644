package dev.sluice.http;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** A request's headers. Names are compared without regard to case, and each character of a value stands for one byte. */
public interface Headers {
    /** Every value of the header, in the order in which they were sent. */
    List<String> getAll(String name);

    /** The header's first value. */
    default @Nullable String get(String name) {
        List<String> values = getAll(name);
        return values.isEmpty() ? null : values.get(0);
    }
}
