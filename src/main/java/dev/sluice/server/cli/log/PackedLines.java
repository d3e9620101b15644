package dev.sluice.server.cli.log;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.rules.request.Request;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * Serializes a {@link LogLine}. The time and the line number come first, so that packed lines sort bytewise. Each field
 * follows as a length and its text. A common name is stored as just its index in {@link #USUAL_NAMES}, encoded as a
 * negative length.
 */
final class PackedLines {
    private static final List<String> USUAL_NAMES = List.of(
            Request.IP,
            Request.METHOD,
            Request.PATH,
            LogLine.STATUS,
            Request.HOST,
            Request.CLIENT,
            LogLine.JSON,
            LogLine.ENDING);

    private static final byte[] NO_TEXT = {};

    private PackedLines() {}

    static byte[] pack(LogLine line) {
        int count = line.fields().size();
        int[] lengths = new int[count];
        byte[][] texts = new byte[count][];
        int size = 2 * Long.BYTES + 1;
        for (int i = 0; i < count; i++) {
            String field = line.fields().get(i);
            int usual = i % 2 == 0 ? USUAL_NAMES.indexOf(field) : -1;
            texts[i] = usual < 0 ? field.getBytes(UTF_8) : NO_TEXT;
            lengths[i] = usual < 0 ? texts[i].length : ~usual;
            size += Integer.BYTES + texts[i].length;
        }
        ByteBuffer packed = ByteBuffer.allocate(size)
                .putLong(line.timeMicros())
                .putLong(line.number())
                .put((byte) (line.wholeSecond() ? 1 : 0));
        for (int i = 0; i < count; i++) {
            packed.putInt(lengths[i]).put(texts[i]);
        }
        return packed.array();
    }

    static LogLine unpack(byte[] bytes) {
        ByteBuffer packed = ByteBuffer.wrap(bytes);
        long timeMicros = packed.getLong();
        long number = packed.getLong();
        boolean wholeSecond = packed.get() == 1;
        List<String> fields = new ArrayList<>();
        while (packed.hasRemaining()) {
            int length = packed.getInt();
            fields.add(length < 0 ? USUAL_NAMES.get(~length) : new String(bytes, packed.position(), length, UTF_8));
            packed.position(packed.position() + Math.max(0, length));
        }
        return new LogLine(timeMicros, wholeSecond, number, fields);
    }
}
