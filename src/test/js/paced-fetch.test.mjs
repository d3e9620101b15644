import assert from "node:assert/strict";
import {afterEach, beforeEach, test} from "node:test";
import {pacedFetch} from "../../main/js/index.js";

const URL = "http://api.test/data";
const real = {setTimeout, clearTimeout, now: Date.now, performance};
let now, timers;

beforeEach(() => {
  now = 0;
  timers = new Set();
  globalThis.setTimeout = (run, ms) => {
    const timer = {run, at: now + ms};
    timers.add(timer);
    return timer;
  };
  globalThis.clearTimeout = timer => timers.delete(timer);
  Date.now = () => 1_800_000_000_000 + now;
  globalThis.performance = {now: () => now};
});

afterEach(() => {
  ({setTimeout: globalThis.setTimeout, clearTimeout: globalThis.clearTimeout, now: Date.now, performance: globalThis.performance} = real);
});

/** Moves the clock from timer to timer until the calls have ended. */
async function settle(calls) {
  let results;
  Promise.allSettled(calls).then(all => results = all);
  for (let step = 0; step < 10_000; step++) {
    await new Promise(setImmediate);
    if (results) return results.map(result => result.value?.status ?? result.reason.name);
    const [next] = [...timers].sort((a, b) => a.at - b.at);
    assert.ok(next, "The calls hang");
    timers.delete(next);
    now = Math.max(now, next.at);
    next.run();
  }
  assert.fail("The calls never end");
}

const DIALECTS = {
  "draft-12": (left, seconds) => ({RateLimit: `"a;a=9,\\"b";a=${left};w=${seconds}`}),
  "draft-11": (left, seconds) => ({RateLimit: `"default";r=${left};t=${seconds}`}),
  legacy: (left, _, ms) => ({"X-RateLimit-Remaining": left, "X-RateLimit-Reset": Math.ceil((Date.now() + ms) / 1000)}),
  none: () => ({}),
};

/** A sliding window of 10 in 2 s, whose answers take uneven times and so overtake each other. */
function server(dialect) {
  const state = {log: [], refused: 0};
  state.fetch = async () => {
    const live = state.log.filter(at => at > now - 2000);
    const fits = live.length < 10;
    if (fits) [live, state.log].forEach(log => log.push(now));
    else state.refused++;
    const ms = live[0] + 2000 - now;
    const headers = {...DIALECTS[dialect](10 - live.length, Math.ceil(ms / 1000), ms), ...(!fits && {"Retry-After": Math.ceil(ms / 1000)})};
    await new Promise(done => setTimeout(done, 5 + state.log.length * 7 % 20));
    return new Response(null, {status: fits ? 200 : 429, headers});
  };
  return state;
}

/** Gives each answer in turn, and the last one from then on. */
function scripted(...answers) {
  const state = {sentAt: []};
  state.fetch = async () => {
    const [status, headers] = answers[Math.min(state.sentAt.push(now), answers.length) - 1];
    return new Response(null, {status, headers});
  };
  return state;
}

const times = (count, call) => Array.from({length: count}, () => call());

for (const [dialect, mostRefused, longestMs] of [["draft-12", 0, 4300], ["draft-11", 0, 4300], ["legacy", 0, 6300], ["none", 22, 7000]]) {
  test(`thirty calls under 10 in 2 s all succeed with the dialect ${dialect}`, async () => {
    const api = server(dialect);
    const paced = pacedFetch(api);
    assert.deepEqual(await settle(times(30, () => paced(URL))), times(30, () => 200));
    assert.ok(api.refused <= mostRefused, `${api.refused} were refused`);
    assert.ok(now >= 4000 && now <= longestMs, `They took ${now} ms`);
  });
}

test("a server without limits is not paced, and origins do not hold each other up", async () => {
  const api = scripted([200, {RateLimit: '"r";a=0;w=30'}], [200]);
  const paced = pacedFetch(api);
  assert.deepEqual(await settle([paced(URL), ...times(50, () => paced("http://other.test/"))]), times(51, () => 200));
  assert.equal(now, 0);
});

test("a 429 is retried after its time and a little jitter, but not for ever", async () => {
  const api = scripted([429, {"Retry-After": new Date(Date.now() + 5000).toUTCString()}], [429, {"Retry-After": 1}]);
  assert.deepEqual(await settle([pacedFetch(api)(URL)]), [429]);
  assert.equal(api.sentAt.length, 4);
  assert.ok(api.sentAt[1] > 5000 && api.sentAt[1] <= 5551);
});

test("a request is sent again only if that is safe", async () => {
  for (const [init, options, status] of [
    [{method: "post", body: "x"}, {}, 429],
    [{method: "POST", body: "x", headers: {"Idempotency-Key": "1"}}, {}, 200],
    [{method: "POST", body: "x"}, {retryUnsafe: true}, 200],
    [{method: "PUT", body: new ReadableStream()}, {}, 429],
  ]) {
    const {fetch} = scripted([429, {"Retry-After": 1}], [200]);
    assert.deepEqual(await settle([pacedFetch({fetch, ...options})(URL, init)]), [status]);
  }
});

test("the body of a Request is sent whole on a retry", async () => {
  const bodies = [];
  const fetch = async request => new Response(null, {status: bodies.push(await request.text()) > 1 ? 200 : 429, headers: {"Retry-After": 0}});
  assert.deepEqual(await settle([pacedFetch({fetch})(new Request(URL, {method: "PUT", body: "x"}))]), [200]);
  assert.deepEqual(bodies, ["x", "x"]);
});

test("a cost that can never fit is not retried", async () => {
  const api = scripted([429, {RateLimit: '"blocked";a=0'}]);
  assert.deepEqual(await settle([pacedFetch(api)(URL)]), [429]);
  assert.equal(api.sentAt.length, 1);
});

for (const value of ["99999999999", "9".repeat(400), "-5", "1e9", "NaN", "0.5", "", "Fri, 31 Dec 9999 23:59:59 GMT"]) {
  test(`the header value "${value.slice(0, 30)}" hangs nothing`, async () => {
    for (const status of [200, 429]) {
      const paced = pacedFetch(scripted([status, {"Retry-After": value, RateLimit: `"r";a=0;w=${value}`, "X-RateLimit-Reset": value}]));
      assert.deepEqual(await settle(times(5, () => paced(URL))), times(5, () => status));
    }
    assert.equal(now, 0);
  });
}

test("the queue is bounded, and an abort leaves it at once with no timer behind", async () => {
  const api = scripted([200, {RateLimit: '"r";a=0;w=50'}]);
  const paced = pacedFetch({...api, maxQueue: 2});
  await settle([paced(URL)]);
  const controller = new AbortController();
  const calls = times(3, () => paced(URL, {signal: controller.signal}));
  controller.abort();
  assert.deepEqual(await settle(calls), ["AbortError", "AbortError", "RangeError"]);
  assert.deepEqual(await settle([paced(new Request(URL, {signal: controller.signal}))]), ["AbortError"]);
  assert.deepEqual([now, timers.size, api.sentAt.length], [0, 0, 1]);
});

test("requests that need not wait do not count towards the queue", async () => {
  const paced = pacedFetch({...scripted([200]), maxQueue: 2});
  await settle([paced(URL)]);
  assert.deepEqual(await settle(times(10, () => paced(URL))), times(10, () => 200));
});

test("a slow server's answer still says how many may follow", async () => {
  const answer = () => new Response(null, {headers: {RateLimit: '"r";a=999;w=60'}});
  const paced = pacedFetch({fetch: () => new Promise(done => setTimeout(() => done(answer()), 1500))});
  await settle(times(100, () => paced(URL)));
  assert.equal(now, 3000);
});

test("a request that fails or never ends does not block the others", async () => {
  const answers = [() => new Promise(() => {}), () => Promise.reject(new TypeError("offline")), () => new Response()];
  const paced = pacedFetch({fetch: () => answers.shift()()});
  paced(URL);
  assert.deepEqual(await settle(times(2, () => paced(URL))), ["TypeError", 200]);
});

for (const [cost, usedBefore] of [[2, 0], [3, 0], [6, 0], [2, 4], [1, 7]]) {
  test(`requests that cost ${cost} are not refused when ${usedBefore} of 10 were used before`, async () => {
    const log = times(usedBefore, () => -1500);
    const fetch = async () => {
      const live = log.filter(at => at > now - 2000);
      const fits = live.length + cost <= 10;
      if (fits) [live, log].forEach(each => each.push(...times(cost, () => now)));
      const headers = {RateLimit: `"r";a=${10 - live.length};w=${Math.ceil((live[0] + 2000 - now) / 1000)}`, "RateLimit-Policy": '"r";q=10;w=2'};
      await new Promise(done => setTimeout(done, 5 + log.length * 7 % 20));
      return new Response(null, {status: fits ? 200 : 429, headers});
    };
    const paced = pacedFetch({fetch});
    assert.deepEqual(await settle(times(20, () => paced(URL, {method: "POST"}))), times(20, () => 200));
    assert.ok(now <= 2100 * Math.ceil(20 / Math.floor(10 / cost)), `They took ${now} ms`);
  });
}

for (const [name, headers] of Object.entries({
  "X-Rate-Limit": () => ({"X-Rate-Limit-Remaining": 0, "X-Rate-Limit-Reset": 3}),
  "a reset in milliseconds": () => ({"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": Date.now() + 3000}),
  "fractions": () => ({"X-RateLimit-Remaining": "0.0", "X-RateLimit-Reset": `${Date.now() / 1000 + 3}.000`}),
})) {
  test(`the pause is read from ${name}`, async () => {
    const api = scripted([200, headers()]);
    const paced = pacedFetch(api);
    await settle(times(2, () => paced(URL)));
    assert.deepEqual(api.sentAt, [0, 3000]);
  });
}

test("a 403 is a refusal only if it has Retry-After", async () => {
  assert.deepEqual(await settle([pacedFetch(scripted([403], [200]))(URL)]), [403]);
  assert.deepEqual(await settle([pacedFetch(scripted([403, {"Retry-After": 2}], [200]))(URL)]), [200]);
  assert.ok(now >= 2000);
});

test("the headers of a cached response hold nothing up, and a wrong clock is not taken for a cache", async () => {
  const spent = {RateLimit: '"r";a=0;w=30'};
  const old = {Date: new Date(Date.now() - 600_000).toUTCString()};
  for (const cached of [{Age: 20}, {...old, "Cache-Control": "max-age=3600"}]) {
    const paced = pacedFetch(scripted([200, {...spent, ...cached}]));
    await settle(times(3, () => paced(URL)));
    assert.equal(now, 0);
  }
  const paced = pacedFetch(scripted([200, {...old, RateLimit: '"r";a=1;w=30'}], [200, {...spent, ...old, "Cache-Control": "max-age=60"}]));
  await settle(times(3, () => paced(URL)));
  assert.equal(now, 30_000);
});

test("what another client spends once is not taken for the cost", async () => {
  let left = 100;
  const fetch = async () => new Response(null, {headers: {RateLimit: `"r";a=${left -= left === 98 ? 61 : 1};w=30`, "RateLimit-Policy": '"r";q=100;w=60'}});
  const paced = pacedFetch({fetch});
  for (let i = 0; i < 30; i++) await settle([paced(URL)]);
  assert.equal(now, 0);
});

test("a clock that is ahead is noticed even if every response may be stored", async () => {
  const answer = () => new Response(null, {headers: {RateLimit: '"r";a=999;w=60', "Cache-Control": "max-age=60", Date: new Date(Date.now() - 9000).toUTCString()}});
  const paced = pacedFetch({fetch: () => new Promise(done => setTimeout(() => done(answer()), 100))});
  await settle(times(200, () => paced(URL)));
  assert.ok(now < 3000, `They took ${now} ms`);
});
