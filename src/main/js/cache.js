// Tells a response that came from a cache, whose limit headers describe the past.

/** A `Date` has whole seconds, and some servers renew it only once a second. */
const SLACK_MS = 2000;

const mayBeStored = headers => !/no-store|no-cache|max-age=0\b/.test(headers.get("Cache-Control") ?? "")
  && (/max-age|immutable/.test(headers.get("Cache-Control") ?? "") || headers.has("Expires") || headers.has("Last-Modified"));

export class CacheDetector {
  /** How far the server's clock is ahead of ours, as the responses show that no cache can have stored. */
  #aheadMs = 0;

  /** The first of the latest responses that all seemed to be of the same age. */
  #steady;

  /** A shared cache adds `Age`. A browser's own cache does not, and shows only in an old `Date`. */
  isCached({status, headers}, method, sentAt) {
    const date = Date.parse(headers.get("Date"));
    if (method === "GET" && status < 400 && mayBeStored(headers)) {
      if (date && !headers.has("Age")) this.#followSteadyAge(date - Date.now());
      return headers.get("Age") > 0 || date < sentAt + this.#aheadMs - SLACK_MS;
    }
    if (headers.get("Age") > 0) return true;
    if (date) this.#aheadMs = date - Date.now();
    return false;
  }

  /** Stored responses grow older. If they all keep one age as time passes, it is our clock that is wrong. */
  #followSteadyAge(aheadMs) {
    if (!(Math.abs(aheadMs - this.#steady?.aheadMs) <= SLACK_MS / 2)) this.#steady = {aheadMs, since: Date.now()};
    else if (Date.now() - this.#steady.since > SLACK_MS) this.#aheadMs = aheadMs;
  }
}
