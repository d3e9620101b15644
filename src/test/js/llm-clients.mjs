// Calls llm-provider.mjs through Sluice with the real SDKs. The arguments are the ports of the proxy, of Sluice and of the provider, and the team's key.
import assert from 'node:assert/strict';
import { setTimeout as pause } from 'node:timers/promises';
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
    console.log([...response.headers].join());
    return response;
  },
};
const openai = new OpenAI({ ...options, baseURL: `${proxy}/v1` });
const anthropic = new Anthropic({ ...options, baseURL: proxy });
const messages = [{ role: 'user', content: 'Hello' }];

const check = async (more) => (await fetch(`${sluice}/v1/check`, {
  method: 'POST',
  body: JSON.stringify({ client: 'search', method: 'POST', path: '/v1/messages', rules: ['daily-tokens'], mode: 'peek', ...more }),
})).json();
const used = async () => (await check()).limits[0].used;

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

for (const stream of [false, true]) {
  for (const call of [
    () => openai.chat.completions.create({ model: 'a', messages, stream, max_tokens: null, ...(stream && { stream_options: { include_usage: true } }) }),
    () => openai.responses.create({ model: 'b', input: 'Hello', stream }),
    () => openai.embeddings.create({ model: 'c', input: 'Hello', encoding_format: 'float' }),
    () => anthropic.messages.create({ model: 'd', messages, max_tokens: 4_000, stream }),
  ]) {
    await costs(700, 700, async () => read(await call()));
  }
}
await costs(0, 0, () => assert.rejects(openai.chat.completions.create({ model: 'broken', messages }), OpenAI.BadRequestError));
await costs(40, 70, async () => read(await openai.chat.completions.create({ model: 'a', messages, stream: true })));

// The stream never ends, so its events can only arrive if each is passed on at once.
await costs(40, 70, async () => read(await openai.chat.completions.create({ model: 'endless', messages, stream: true }), 3));
await costs(520, 550, async () => read(await anthropic.messages.create({ model: 'endless', messages, max_tokens: 4_000, stream: true }), 4));
await eventually(async () => (await (await fetch(`${provider}/open`)).json()) === 0);

await costs(700, 700, async () => {
  const huge = await openai.responses.create({ model: 'huge', input: 'x'.repeat(3_000_000), stream: true }).asResponse();
  let bytes = 0;
  for await (const part of huge.body) bytes += part.length;
  assert.ok(bytes > 100_000_000);
});

// Two estimates use up one model's tokens, and leave those of another.
const large = (model) => openai.chat.completions.create({ model, messages, max_tokens: 60_000, stream: true }, { maxRetries: 0 });
const parallel = await Promise.allSettled([1, 2, 3, 4].map(() => large('endless')));
assert.deepEqual(parallel.map((call) => call.reason?.code ?? 'admitted').sort(), ['admitted', 'admitted', 'tokens', 'tokens']);
await read(await large('a'));
parallel.forEach((call) => call.value?.controller.abort());
await eventually(async () => (await used()) < 10_000);

await assert.rejects(new OpenAI({ apiKey: 'unknown', baseURL: `${proxy}/v1` }).models.list(), OpenAI.AuthenticationError);
await assert.rejects(openai.files.list(), OpenAI.PermissionDeniedError);
await check({ mode: 'force', cost: (1_600_000 - 100) - await used() });
await costs(700, 700, () => openai.chat.completions.create({ model: 'a', messages }));
await check({ mode: 'force', cost: 2_000_000 });
calls = 0;
await assert.rejects(openai.chat.completions.create({ model: 'a', messages }), (error) =>
  error instanceof OpenAI.RateLimitError && error.code === 'daily-tokens' && /budget/.test(error.message));
await assert.rejects(anthropic.messages.create({ model: 'd', messages, max_tokens: 5 }), Anthropic.RateLimitError);
assert.equal(calls, 2, 'neither SDK tries again');
