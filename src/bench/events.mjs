// Streams a chat completion to itself through each proxy port in the arguments, and prints how long its events took.
// The first argument is the port on which the proxies expect their backend.
import { createServer, request } from 'node:http';
import { once } from 'node:events';

const [backendPort, ...routes] = process.argv.slice(2);
const EVENTS = 500;
const ROUNDS = 40;
const WARM_ROUNDS = 20;
const event = `data: ${JSON.stringify({ object: 'chat.completion.chunk', choices: [{ index: 0, delta: { content: 'word ' } }] })}\n\n`;
const usage = `data: ${JSON.stringify({ choices: [], usage: { prompt_tokens: 9, completion_tokens: EVENTS } })}\n\ndata: [DONE]\n\n`;
const backend = createServer({ noDelay: true }).listen(Number(backendPort), '127.0.0.1');
await once(backend, 'listening');

// Each event is sent only when the one before it has arrived, so a proxy that held one back would never finish.
async function delays(port) {
  const call = request({ host: '127.0.0.1', port, method: 'POST', path: '/v1/chat/completions', headers: { 'content-type': 'application/json' } });
  call.end(JSON.stringify({ model: 'small', stream: true }));
  const [asked, stream] = await once(backend, 'request');
  asked.resume();
  stream.writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders();
  const [response] = await once(call, 'response');
  const micros = [];
  for (let i = 0; i < EVENTS; i++) {
    const sent = performance.now();
    stream.write(event);
    await once(response, 'data');
    micros.push(1000 * (performance.now() - sent));
  }
  stream.end(usage);
  await once(response, 'end');
  return micros;
}

const results = new Map(routes.map((route) => [route, []]));
for (let round = 0; round < WARM_ROUNDS + ROUNDS; round++) {
  for (const [route, micros] of results) {
    const measured = await delays(route.split('=')[1]);
    if (round >= WARM_ROUNDS) micros.push(...measured);
  }
}
for (const [route, micros] of results) {
  micros.sort((a, b) => a - b);
  const at = (share) => micros[Math.floor(share * micros.length)].toFixed(0);
  console.log(`${route.split('=')[0]}: median ${at(0.5)} µs, 99th percentile ${at(0.99)} µs`);
}
process.exit(0);
