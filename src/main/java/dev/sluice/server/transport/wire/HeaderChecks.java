package dev.sluice.server.transport.wire;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.netty.handler.codec.http.DefaultHttpHeadersFactory;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpHeadersFactory;
import io.netty.util.AsciiString;
import io.vertx.core.http.impl.HttpUtils;
import io.vertx.core.http.impl.headers.HeadersMultiMap;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;

/** Checks each header of an HTTP/1 message as it is added, so that no value can break out of its line. */
public final class HeaderChecks {
    /** Makes the headers for Netty's decoders. */
    public static final HttpHeadersFactory FACTORY =
            DefaultHttpHeadersFactory.headersFactory().withValueValidator(HeaderChecks::checkValue);

    private static final VarHandle WORDS = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.nativeOrder());
    private static final long EACH_BYTE = 0x0101010101010101L;
    private static final int DELETE = 0x7f;

    private HeaderChecks() {}

    /** Makes the headers for Vert.x's decoder. */
    public static HttpHeaders forVertx() {
        return new HeadersMultiMap((name, value) -> {
            HttpUtils.validateHeaderName(name);
            checkValue(value);
        });
    }

    /**
     * Refuses every control character but the tab. It looks at eight bytes at a time, because the libraries' checks take longer than
     * the decision for a browser's headers. An {@link AsciiString} passes, because the decoders make none, and Sluice builds those only from escaped text.
     */
    private static void checkValue(CharSequence value) {
        if (value instanceof AsciiString) {
            return;
        }
        byte[] bytes = value.toString().getBytes(ISO_8859_1);
        int at = 0;
        while (at + Long.BYTES <= bytes.length && !hasControl((long) WORDS.get(bytes, at))) {
            at += Long.BYTES;
        }
        for (; at < bytes.length; at++) {
            int c = Byte.toUnsignedInt(bytes[at]);
            if ((c < ' ' && c != '\t') || c == DELETE) {
                throw new IllegalArgumentException("A header's value has a control character");
            }
        }
    }

    private static boolean hasControl(long word) {
        return hasByteBelow(word, ' ') || hasByteBelow(word ^ (DELETE * EACH_BYTE), 1);
    }

    /** Subtracting the bound from a smaller byte sets that byte's highest bit, which was clear before. */
    private static boolean hasByteBelow(long word, int bound) {
        return ((word - bound * EACH_BYTE) & ~word & (EACH_BYTE << 7)) != 0;
    }
}
