// A provider that answers in the shapes of OpenAI and Anthropic. The arguments are its port and its key.
// Each reported usage comes to 700. A model whose name ends in "endless" streams until it is cut off, and "huge" streams 100 MB.
import { once } from 'node:events';
import { gzipSync } from 'node:zlib';
import express from 'express';

const [port, key] = process.argv.slice(2);
const text = 'Hello, "usage": {"total_tokens": 1} é';
const chatUsage = { prompt_tokens: 500, completion_tokens: 200, total_tokens: 700, prompt_tokens_details: { cached_tokens: 400 }, completion_tokens_details: { reasoning_tokens: 150 } };
const responseUsage = { input_tokens: 500, input_tokens_details: { cached_tokens: 400 }, output_tokens: 200, output_tokens_details: { reasoning_tokens: 150 }, total_tokens: 700 };
const messageUsage = { input_tokens: 20, cache_creation_input_tokens: 80, cache_read_input_tokens: 400, cache_creation: { ephemeral_5m_input_tokens: 80 }, output_tokens: 200 };
let open = 0;
const reached = [];

const event = (data) => `${data.type ? `event: ${data.type}\n` : ''}data: ${JSON.stringify(data)}\n\n`;

function answer(request, response, whole) {
  const json = JSON.stringify(whole);
  const gzip = /gzip/.test(request.get('accept-encoding'));
  response.type('json').set(gzip ? { 'Content-Encoding': 'gzip' } : {}).send(gzip ? gzipSync(json) : json);
}

async function stream({ body }, response, first, piece, last) {
  open++;
  response.on('close', () => open--).type('text/event-stream').write(first.map(event).join(''));
  const next = event(piece(body.model.endsWith('huge') ? 'x'.repeat(50_000) : text));
  for (let pieces = body.model.endsWith('huge') ? 2_100 : 3; pieces > 0; pieces--) {
    if (!response.write(next)) await once(response, 'drain');
  }
  if (!body.model.endsWith('endless')) response.end(last);
}

const app = express().use(express.json({ limit: '10mb' }));
app.get('/open', (request, response) => response.json(open));
app.get('/reached', (request, response) => response.json(reached.splice(0)));
app.use((request, response, next) => {
  reached.push(`${request.method} ${request.path}`);
  if (request.get('authorization') !== `Bearer ${key}`) return response.status(401).json({ error: { message: 'Wrong key' } });
  if (request.body?.model?.endsWith('broken')) return response.status(400).json({ error: { message: 'No such model' } });
  next();
});
app.post('/v1/embeddings', (request, response) =>
  answer(request, response, { object: 'list', data: [{ embedding: [0.5, 1], index: 0 }], usage: { prompt_tokens: 700, total_tokens: 700 } }));
app.post('/v1/chat/completions', (request, response) => request.body.stream
  ? stream(request, response, [], (content) => ({ choices: [{ index: 0, delta: { content } }], usage: null }),
    `${request.body.stream_options?.include_usage ? event({ choices: [], usage: chatUsage }) : ''}data: [DONE]\n\n`)
  : answer(request, response, { choices: [{ index: 0, message: { role: 'assistant', content: text } }], usage: chatUsage }));
app.post(['/v1/responses', '/v1/responses/compact'], (request, response) => {
  const whole = { object: 'response', output: [{ type: 'message', content: [{ type: 'output_text', text }] }], usage: responseUsage };
  return request.body.stream
    ? stream(request, response, [{ type: 'response.created', response: { output: [], usage: null } }],
      (delta) => ({ type: 'response.output_text.delta', delta }), event({ type: 'response.completed', response: whole }))
    : answer(request, response, whole);
});
app.post('/v1/messages', (request, response) => request.body.stream
  ? stream(request, response, [{ type: 'message_start', message: { content: [], usage: { ...messageUsage, output_tokens: 1 } } }, { type: 'ping' }],
    (piece) => ({ type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text: piece } }),
    event({ type: 'message_delta', delta: { stop_reason: 'end_turn' }, usage: { output_tokens: 200 } }) + event({ type: 'message_stop' }))
  : answer(request, response, { type: 'message', content: [{ type: 'tool_use', input: { usage: { output_tokens: 9 } } }], usage: messageUsage }));
app.post(['/v1/responses/input_tokens', '/v1/messages/count_tokens'], (request, response) => response.json({ input_tokens: 500 }));
app.use((request, response) => response.json({ data: [] }));
app.listen(Number(port), '127.0.0.1');
