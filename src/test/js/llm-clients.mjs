// Calls llm-provider.mjs through Sluice with the real SDKs. The arguments are the ports of the proxy, of Sluice and of the provider, then the team's key and the provider's.
// If the last argument is "paid", it makes only the first few calls.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { request as httpRequest } from 'node:http';
import { setTimeout as pause } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import Anthropic from '@anthropic-ai/sdk';
import OpenAI from 'openai';

const [proxy, sluice, provider] = process.argv.slice(2, 5).map((port) => `http://127.0.0.1:${port}`);
const apiKey = process.argv[5];
let calls = 0;
const options = {
  apiKey,
  async fetch(...request) {
    calls++;
    const response = await fetch(...request);
    assert.ok(![...response.headers].join().includes(process.argv[6]), 'the key of the provider stays secret');
    return response;
  },
};
const openai = new OpenAI({ ...options, baseURL: `${proxy}/v1` });
const anthropic = new Anthropic({ ...options, baseURL: proxy });
const messages = [{ role: 'user', content: 'Hello' }];

const check = async (more) => (await fetch(`${sluice}/v1/check`, {
  method: 'POST',
  body: JSON.stringify({ client: 'search', method: 'POST', path: '/v1/messages', rules: ['budget'], mode: 'peek', ...more }),
})).json();
const used = async () => (await check()).limits[0].used;
const reached = async () => (await fetch(`${provider}/reached`)).json();

async function eventually(condition) {
  for (let tries = 0; !(await condition()); tries++) {
    assert.ok(tries < 2_000, `never true: ${condition}, with ${await used()} used`);
    await pause(10);
  }
}

async function read(answer, mostEvents = Infinity) {
  let events = 0;
  for await (const event of answer[Symbol.asyncIterator] ? answer : []) {
    if (event && ++events === mostEvents) break;
  }
}

async function costs(least, most, call) {
  const before = await used();
  await call();
  await eventually(async () => (await used()) - before >= least && (await used()) - before <= most);
}

// In millionths, at the example's prices for a large model: 100 fresh, 400 cached and 200 generated tokens.
const CALL = 100 * 3 + 400 * 0.3 + 200 * 15;
const WITH_CACHE_WRITE = CALL + 80 * 0.75;
const chat = (more, client = openai) => client.chat.completions.create({ model: 'large-a', messages, ...more }, { maxRetries: 0 });

for (const stream of [false, true]) {
  await costs(CALL, CALL, async () => read(await chat({ stream, max_tokens: null })));
  await costs(CALL, CALL, async () => read(await openai.responses.create({ model: 'large-b', input: 'Hello', stream, background: false })));
  await costs(WITH_CACHE_WRITE, WITH_CACHE_WRITE, async () => read(await anthropic.messages.create({ model: 'large-d', messages, max_tokens: 4_000, stream })));
}
await costs(175, 175, () => openai.embeddings.create({ model: 'small-c', input: 'Hello', encoding_format: 'float' }));
await costs(0, 0, () => assert.rejects(chat({ model: 'large-broken' }), OpenAI.BadRequestError));

// The stream never ends, so its events can only arrive if each is passed on at once.
await costs(500, 700, async () => read(await chat({ model: 'large-endless', stream: true }), 3));
await costs(900, 1_000, async () => read(await anthropic.messages.create({ model: 'large-endless', messages, max_tokens: 4_000, stream: true }), 4));
await eventually(async () => (await (await fetch(`${provider}/open`)).json()) === 0);

if (process.argv[7] === 'paid') process.exit(0);

// A client sees the same events through Sluice as from the provider, whether or not it asks for the usage.
const direct = new OpenAI({ apiKey: process.argv[6], baseURL: `${provider}/v1` });
const events = async (client, more) => {
  const seen = [];
  for await (const event of await chat({ stream: true, ...more }, client)) seen.push(event);
  return seen;
};
for (const stream_options of [undefined, null, { include_usage: false, include_obfuscation: false }, { include_usage: true }]) {
  await costs(CALL, CALL, async () => assert.deepEqual(await events(openai, { stream_options }), await events(direct, { stream_options })));
}
const packing = new OpenAI({
  apiKey,
  baseURL: `${proxy}/v1`,
  fetch: (url, { headers, body }) => fetch(url, { method: 'POST', headers: [...headers, ['content-encoding', 'gzip']], body: gzipSync(body) }),
});
await costs(CALL, CALL, () => chat({}, packing));
await costs(CALL, CALL, async () => assert.deepEqual(await events(packing), await events(direct)));

await costs(CALL, CALL, async () => {
  const huge = await openai.responses.create({ model: 'large-huge', input: 'x'.repeat(3_000_000), stream: true }).asResponse();
  let bytes = 0;
  for await (const part of huge.body) bytes += part.length;
  assert.ok(bytes > 100_000_000);
});

// Two estimates use up one model's tokens, and leave those of another. A photo is not estimated by its length.
async function overlap(more) {
  const before = await used();
  const four = await Promise.allSettled([1, 2, 3, 4].map(() => chat({ stream: true, ...more })));
  await read(await chat({ stream: true, max_tokens: 60_000 }));
  four.forEach((call) => call.value?.controller.abort());
  await eventually(async () => (await used()) - before < 20_000);
  return four.map((call) => call.reason?.code ?? 'admitted').sort();
}
assert.deepEqual(await overlap({ model: 'large-endless', max_tokens: 60_000 }), ['admitted', 'admitted', 'tokens', 'tokens']);
const photo = [{ type: 'image_url', image_url: { url: `data:image/jpeg;base64,${'A'.repeat(400_000)}` } }];
assert.deepEqual(await overlap({ model: 'large-photo-endless', messages: [{ role: 'user', content: photo }] }), Array(4).fill('admitted'));

/** Every method and path that an SDK's source calls. */
function endpoints(sdk) {
  const folder = new URL(`node_modules/${sdk}/`, import.meta.url);
  const source = readdirSync(folder, { recursive: true }).filter((name) => /^(resources|lib)\/.*\.mjs$/.test(name)).map((name) => readFileSync(new URL(name, folder), 'utf8')).join('\n')
    .replaceAll('batch.results_url,', "'/v1/messages/batches/x/results',");
  const all = [...source.matchAll(/client\s*\.(get|getAPIList|post|put|patch|delete)\(\s*(?:path ?)?(?:[`'](\/[^`']*))?/g)];
  assert.deepEqual(all.filter(([, , path]) => !path).map((call) => source.substr(call.index, 150)), [], 'each call has a path that can be read');
  return new Set(all.map(([, method, path]) => `${method.replace('APIList', '').toUpperCase()} ${path.replace(/\$\{[^}]*}/g, 'x')}`));
}

const outcomes = { metered: new Set(), free: new Set(), refused: new Set() };
await reached();
for (const [client, sdk] of [[openai, 'openai'], [anthropic, '@anthropic-ai/sdk']]) {
  for (const endpoint of endpoints(sdk)) {
    const [method, path] = endpoint.split(' ');
    const before = await used();
    const body = method === 'GET' || method === 'DELETE' ? undefined : { model: 'small-a' };
    const failure = await client[method.toLowerCase()](path, { body }).then(() => null, (error) => error);
    const [arrived] = await reached();
    assert.equal(failure?.status, arrived ? undefined : 403, endpoint);
    outcomes[!arrived ? 'refused' : (await used()) > before ? 'metered' : 'free'].add(arrived ?? endpoint);
  }
}
assert.deepEqual([...outcomes.metered].sort(), ['chat/completions', 'embeddings', 'messages', 'responses', 'responses/compact'].map((path) => `POST /v1/${path}`));
assert.deepEqual([...outcomes.free].sort(), ['GET /v1/models', 'GET /v1/models/x', 'POST /v1/messages/count_tokens', 'POST /v1/responses/input_tokens']);
assert.ok(outcomes.refused.size > 300);

const upgrade = (method, path) => new Promise((resolve) => httpRequest(`${proxy}${path}`,
  { method, headers: { authorization: `Bearer ${apiKey}`, connection: 'upgrade', upgrade: 'websocket', 'content-length': 0 } },
  (response) => resolve(response.resume().statusCode)).end());
assert.deepEqual([await upgrade('GET', '/v1/responses'), await upgrade('POST', '/v1/responses'), await upgrade('GET', '/v1/realtime')], [403, 403, 403]);
await assert.rejects(openai.responses.create({ model: 'large-b', input: 'Hello', background: true }), { status: 403, code: 'background' });
await assert.rejects(chat({ model: 'unlisted' }), { status: 403, code: 'budget', message: /no price/ });
await assert.rejects(new OpenAI({ apiKey: 'unknown', baseURL: `${proxy}/v1` }).models.list(), OpenAI.AuthenticationError);
assert.deepEqual(await reached(), []);

const rulesShown = async (query) => (await (await fetch(`${proxy}/usage${query}`, { headers: { 'x-api-key': apiKey } })).json()).limits.map(({ rule }) => rule);
assert.deepEqual(await rulesShown(''), ['calls-at-once', 'budget']);
assert.deepEqual(await rulesShown('?model=large-a'), ['calls-at-once', 'tokens', 'budget']);
assert.match((await chat().withResponse()).response.headers.get('ratelimit'), /^"tokens"/);

await check({ mode: 'force', cost: 400_000_000 - 100 - await used() });
await costs(CALL, CALL, chat);
await check({ mode: 'force', cost: 500_000_000 - 50_000 - await used() });
assert.match((await chat().withResponse()).response.headers.get('ratelimit'), /^"budget"/);
await check({ mode: 'force', cost: 50_000 });
calls = 0;
await assert.rejects(openai.chat.completions.create({ model: 'large-a', messages }), (error) =>
  error instanceof OpenAI.RateLimitError && error.code === 'budget' && /used up/.test(error.message));
await assert.rejects(anthropic.messages.create({ model: 'large-d', messages, max_tokens: 5 }), Anthropic.RateLimitError);
assert.equal(calls, 2, 'neither SDK tries again');
