// Load for Envoy's rate limit service: node grpc.mjs PORT SECONDS. It prints the same four figures as clients.lua.
// h2load can send only one body, and a full gRPC client is slower than the server. So this writes frames that it made beforehand.
import {connect} from "node:net";

const [port, seconds] = process.argv.slice(2).map(Number);
const CLIENTS = 10_000, CONNECTIONS = 2, STREAMS = 16;
const DATA = 0, HEADERS = 1, SETTINGS = 4, PING = 6, WINDOW_UPDATE = 8;
const END_STREAM = 1, ACK = 1, END_HEADERS = 4;
const HEAD_BYTES = 9, OVER_LIMIT = 2;

function frame(type, flags, payload = Buffer.alloc(0)) {
  const head = Buffer.from([0, 0, 0, type, flags, 0, 0, 0, 0]);
  head.writeUIntBE(payload.length, 0, 3);
  return Buffer.concat([head, payload]);
}

const sized = text => String.fromCharCode(text.length) + text;
const bytes = text => Buffer.from(text, "latin1");

// The first call puts the headers in HPACK's table. Later ones refer to them there, as Envoy's do.
const headers = Object.entries({
  ":method": "POST", ":scheme": "http", ":authority": "sluice", ":path": "/envoy.service.ratelimit.v3.RateLimitService/ShouldRateLimit",
  "content-type": "application/grpc", "te": "trailers",
});
const firstHead = frame(HEADERS, END_HEADERS, bytes(headers.map(([name, value]) => "\x40" + sized(name) + sized(value)).join("")));
const laterHead = frame(HEADERS, END_HEADERS, Buffer.from(headers.map((_, i) => 0x80 | 61 + headers.length - i)));
const questions = Array.from({length: CLIENTS}, (_, i) => frame(DATA, END_STREAM, bytes("\0\0\0\0" + sized(
  "\x0a" + sized("edge") + "\x12" + sized("\x0a" + sized("\x0a" + sized("client") + "\x12" + sized(`client-${i}`)))))));

let asked = 0, answered = 0, refused = 0, ended = 0;
for (let i = 0; i < CONNECTIONS; i++) {
  const socket = connect({port, host: "127.0.0.1", noDelay: true});
  let stream = 1, unread = Buffer.alloc(0);
  const ask = calls => {
    const out = Buffer.allocUnsafe(256 * calls);
    let at = 0;
    for (; calls > 0; calls--, stream += 2) {
      for (const part of [stream === 1 ? firstHead : laterHead, questions[asked++ % CLIENTS]]) {
        out.set(part, at);
        out.writeUInt32BE(stream, at + 5);
        at += part.length;
      }
    }
    socket.write(out.subarray(0, at));
  };
  socket.write(Buffer.concat([bytes("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"), frame(SETTINGS, 0), frame(WINDOW_UPDATE, 0, bytes("\x7f\0\0\0"))]));
  ask(STREAMS);
  socket.on("data", chunk => {
    const read = unread.length ? Buffer.concat([unread, chunk]) : chunk;
    const before = ended;
    let at = 0;
    for (let end; at + HEAD_BYTES <= read.length && (end = at + HEAD_BYTES + read.readUIntBE(at, 3)) <= read.length; at = end) {
      const type = read[at + 3], flags = read[at + 4];
      if (type === DATA) {
        answered++;
        // The verdict is the message's first field, after gRPC's five bytes and the field's tag.
        refused += read[at + HEAD_BYTES + 6] === OVER_LIMIT;
      } else if (type === HEADERS) {
        ended += flags & END_STREAM;
      } else if ((type === SETTINGS || type === PING) && !(flags & ACK)) {
        socket.write(frame(type, ACK, type === PING ? read.subarray(at + HEAD_BYTES, end) : undefined));
      }
    }
    unread = read.subarray(at);
    if (ended > before) ask(ended - before);
  });
}

setTimeout(() => {
  console.log(Math.round(ended / seconds), "-", "-", `${Math.round(100 * refused / answered)}%`);
  // A call that ends without a message has failed.
  process.exit(ended === 0 || answered < ended ? 1 : 0);
}, 1000 * seconds);
