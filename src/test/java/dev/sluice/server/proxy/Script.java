package dev.sluice.server.proxy;

import java.util.List;
import java.util.SplittableRandom;

/**
 * One generated exchange. The client and the backend both work it out from its number, which is also the request's mark.
 *
 * @param early whether the backend answers without reading the body, and closes
 * @param stray whether a second response follows the first
 * @param cut the part of its bytes after which the backend closes, or 1 if it sends them all
 */
record Script(
        int number,
        String method,
        Framing request,
        int requestBytes,
        List<Integer> interim,
        boolean early,
        Framing response,
        int responseBytes,
        boolean stray,
        double cut,
        boolean hangsUp) {
    enum Framing {
        NONE,
        LENGTH,
        CHUNKED,
        TRAILERS,
        CLOSE
    }

    static Script of(int number) {
        SplittableRandom random = new SplittableRandom(number);
        Framing request = List.of(Framing.NONE, Framing.NONE, Framing.LENGTH, Framing.CHUNKED, Framing.TRAILERS)
                .get(random.nextInt(5));
        boolean early = request != Framing.NONE && random.nextInt(10) == 0;
        boolean hangsUp = random.nextInt(12) == 0;
        return new Script(
                number,
                request != Framing.NONE ? "POST" : random.nextInt(6) == 0 ? "HEAD" : "GET",
                request,
                request == Framing.NONE ? 0 : early ? 1_000_000 : 1 + size(random),
                random.ints(Math.max(0, random.nextInt(-4, 3)), 102, 105)
                        .boxed()
                        .toList(),
                early,
                early ? Framing.LENGTH : List.of(Framing.values()).get(random.nextInt(5)),
                early ? 20 : size(random),
                !early && random.nextInt(8) == 0,
                !early && random.nextInt(6) == 0 ? random.nextDouble() : 1,
                hangsUp);
    }

    private static int size(SplittableRandom random) {
        return random.nextInt(List.of(1, 50, 3_000, 3_000, 300_000).get(random.nextInt(5)));
    }

    /** Text that belongs to no other exchange. */
    String text(int length) {
        String word = number + " ";
        return word.repeat(length / word.length() + 1).substring(0, length);
    }

    boolean closes() {
        return early || response == Framing.CLOSE || cut < 1;
    }

    /** All that the backend sends. {@code got} describes the request that it has read. */
    String answer(String got) {
        StringBuilder out = new StringBuilder();
        interim.forEach(status -> out.append("HTTP/1.1 %d Interim\r\nX-Mark: %d\r\n\r\n".formatted(status, number)));
        out.append("HTTP/1.1 %d Final\r\nX-Mark: %d\r\nX-Got: %s\r\n"
                .formatted(early ? 413 : response == Framing.NONE ? 204 : 200, number, got));
        out.append(early || response == Framing.CLOSE ? "Connection: close\r\n" : "");
        String body = text(responseBytes);
        switch (response) {
            case NONE -> body = "";
            case LENGTH -> out.append("Content-Length: ").append(responseBytes).append("\r\n");
            case CHUNKED, TRAILERS -> {
                out.append("Transfer-Encoding: chunked\r\n");
                body = chunk(body.substring(0, responseBytes / 3)) + chunk(body.substring(responseBytes / 3)) + "0\r\n"
                        + (response == Framing.TRAILERS ? "X-Trailer: " + number + "\r\n" : "") + "\r\n";
            }
            case CLOSE -> {}
        }
        out.append("\r\n").append(method.equals("HEAD") ? "" : body);
        out.append(stray && response != Framing.CLOSE ? ScriptedBackend.ok("stray") : "");
        return out.substring(0, (int) (out.length() * cut));
    }

    private static String chunk(String text) {
        return text.isEmpty() ? "" : Integer.toHexString(text.length()) + "\r\n" + text + "\r\n";
    }
}
