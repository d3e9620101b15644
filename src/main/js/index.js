import {CacheDetector} from "./cache.js";
import {Costs} from "./cost.js";
import {standing} from "./headers.js";
import {Lane} from "./lane.js";

const IDEMPOTENT = new Set(["GET", "HEAD", "OPTIONS", "PUT", "DELETE"]);
const MAX_LANES = 100;
const MAX_TIMER_MS = 2 ** 31 - 1;

/** The first pause after a 429 that gives no hint. It doubles with each retry. */
const BACKOFF_MS = 1000;

/** Spreads out the clients that were all told the same time. */
const withJitter = ms => ms + Math.random() * Math.min(1000, 50 + ms / 10);

const isStream = body => typeof body?.getReader === "function" || typeof body?.[Symbol.asyncIterator] === "function";

/** Some servers, such as GitHub's, refuse with 403. */
const isRefusal = (status, {retryMs}) => status === 429 || (status === 403 && retryMs !== undefined);

/** How long to send nothing after this response, or undefined if there is no need or waiting would not help. */
function pauseAfter(status, {remaining, resetMs, retryMs}, attempt) {
  if ([403, 429, 503].includes(status) && retryMs !== undefined) return withJitter(retryMs);
  if (status === 429 && remaining === undefined) return withJitter(BACKOFF_MS * 2 ** attempt);
  return remaining === 0 ? resetMs : undefined;
}

export function pacedFetch({
  fetch = (input, init) => globalThis.fetch(input, init),
  key = url => url.origin,
  retries = 3,
  retryUnsafe = false,
  maxWaitMs = 60_000,
  maxQueue = 1000,
} = {}) {
  const paces = new Map();
  let waiting = 0;

  function paceFor(name) {
    if (!paces.has(name)) {
      if (paces.size >= MAX_LANES) paces.forEach(({lane}, other) => lane.idle && paces.delete(other));
      paces.set(name, {lane: new Lane(), costs: new Costs(), cache: new CacheDetector()});
    }
    return paces.get(name);
  }

  function lessonOf(status, said, attempt) {
    const pauseMs = pauseAfter(status, said, attempt);
    // A longer pause is not kept to. The requests then go one at a time, and their callers see the server's answer.
    return pauseMs > Math.min(maxWaitMs + 1000, MAX_TIMER_MS)
      ? {remaining: 0}
      : {remaining: said.remaining, pauseMs, succeeded: status < 500};
  }

  async function turn(lane, signal, isRetry) {
    if (!isRetry && waiting >= maxQueue) throw new RangeError(`Too many requests are waiting for the rate limit: maxQueue is ${maxQueue}`);
    const before = lane.waiting;
    const ticket = lane.turn(signal, isRetry);
    if (lane.waiting <= before) return ticket;
    waiting++;
    try {
      return await ticket;
    } finally {
      waiting--;
    }
  }

  return async (input, init) => {
    const request = input instanceof Request ? input : undefined;
    const name = key(new URL(request?.url ?? input, globalThis.location?.href));
    const signal = init?.signal ?? request?.signal;
    const method = (init?.method ?? request?.method ?? "GET").toUpperCase();
    const repeatable = !isStream(init?.body) && (retryUnsafe
      || IDEMPOTENT.has(method)
      || new Headers(init?.headers ?? request?.headers).has("Idempotency-Key"));

    for (let attempt = 0; ; attempt++) {
      const mayRetry = repeatable && attempt < retries;
      const {lane, costs, cache} = paceFor(name);
      const ticket = await turn(lane, signal, attempt > 0);
      const sample = costs.begin(method);
      const sentAt = Date.now();
      let response;
      try {
        response = await fetch(request?.body && mayRetry ? request.clone() : input, init);
      } catch (failure) {
        costs.learn(sample);
        lane.learn(ticket);
        throw failure;
      }
      const said = standing(response.headers);
      const stale = cache.isCached(response, method, sentAt) && said.remaining !== undefined;
      const refused = isRefusal(response.status, said);
      costs.learn(sample, stale || refused ? undefined : said);
      const lesson = stale ? {} : lessonOf(response.status, costs.inRequests(said), attempt);
      lane.learn(ticket, lesson);
      if (!refused || !mayRetry || lesson.pauseMs === undefined) return response;
      await response.body?.cancel();
    }
  };
}
