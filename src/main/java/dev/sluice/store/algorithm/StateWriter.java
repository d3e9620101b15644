package dev.sluice.store.algorithm;

import java.nio.ByteBuffer;

/** Collects the stored form of states, in a buffer that grows. */
public final class StateWriter {
    private ByteBuffer buffer = ByteBuffer.allocate(256);

    /** Appends a state. A log leaves out its entries before {@code fromMicros}, which the reader must have already. */
    public void state(CounterState state, long fromMicros, long correctionMicros) {
        state.following(correctionMicros).write(this, fromMicros, correctionMicros);
    }

    /** Appends a number that is not negative, seven bits to a byte. */
    public StateWriter number(long value) {
        ByteBuffer out = room(10);
        for (; value > 127; value >>>= 7) {
            out.put((byte) (value | 128));
        }
        out.put((byte) value);
        return this;
    }

    /** The buffer, with room for at least this many more bytes. */
    public ByteBuffer room(int bytes) {
        if (buffer.remaining() < bytes) {
            buffer = ByteBuffer.allocate(Math.max(2 * buffer.capacity(), buffer.position() + bytes))
                    .put(buffer.flip());
        }
        return buffer;
    }
}
