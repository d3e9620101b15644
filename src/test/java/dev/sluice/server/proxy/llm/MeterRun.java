package dev.sluice.server.proxy.llm;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.io.ByteArrayOutputStream;
import java.util.stream.IntStream;

/** What a meter makes of a whole response, and what it passes on. */
record MeterRun(UsageMeter.Measured usage, String passedOn) {
    static final int ESTIMATED_INPUT = 30;

    static MeterRun of(String type, boolean asked, byte[] response, int... cuts) {
        UsageMeter meter = new UsageMeter(type, asked);
        ByteArrayOutputStream passedOn = new ByteArrayOutputStream();
        int[] ends = IntStream.concat(IntStream.of(cuts).sorted(), IntStream.of(response.length))
                .toArray();
        for (int i = 0, from = 0; i < ends.length; from = ends[i++]) {
            ByteBuf kept = meter.read(Unpooled.wrappedBuffer(response, from, ends[i] - from), i == ends.length - 1);
            passedOn.writeBytes(ByteBufUtil.getBytes(kept));
            kept.release();
        }
        return new MeterRun(meter.finish(ESTIMATED_INPUT, true), passedOn.toString(UTF_8));
    }
}
