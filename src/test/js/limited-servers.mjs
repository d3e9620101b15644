// Sends 15 POSTs through pacedFetch to real limiters of 5 in 2 s, and prints the statuses for each of their header modes.
import { once } from 'node:events';
import rateLimitPlugin from '@fastify/rate-limit';
import express from 'express';
import { rateLimit } from 'express-rate-limit';
import Fastify from 'fastify';
import { pacedFetch } from '../../main/js/index.js';

async function withExpress(standardHeaders) {
  const app = express().use(rateLimit({ windowMs: 2000, limit: 5, standardHeaders, legacyHeaders: !standardHeaders }));
  const server = app.post('/', (request, response) => response.send('ok')).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return `http://127.0.0.1:${server.address().port}`;
}

async function withFastify(enableDraftSpec) {
  const app = Fastify();
  await app.register(rateLimitPlugin, { timeWindow: 2000, max: 5, enableDraftSpec });
  return app.post('/', () => 'ok').listen({ port: 0, host: '127.0.0.1' });
}

const servers = {
  'express legacy': withExpress(false),
  'express draft-6': withExpress('draft-6'),
  'express draft-7': withExpress('draft-7'),
  'express draft-8': withExpress('draft-8'),
  'fastify legacy': withFastify(false),
  'fastify draft': withFastify(true),
};
await Promise.all(Object.entries(servers).map(async ([name, started]) => {
  const url = await started;
  const paced = pacedFetch();
  const responses = await Promise.all(Array.from({ length: 15 }, () => paced(url, { method: 'POST' })));
  console.log(`${name}: ${[...new Set(responses.map((response) => response.status))]}`);
}));
process.exit(0);
