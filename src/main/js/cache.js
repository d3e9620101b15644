// Tells a response that came from a cache, whose limit headers describe the past.

/** A `Date` has whole seconds, and some servers renew it only once a second. */
const SLACK_MS = 2000;

const mayBeStored = headers => !/no-store|no-cache|max-age=0\b/.test(headers.get("Cache-Control") ?? "")
  && (/max-age|immutable/.test(headers.get("Cache-Control") ?? "") || headers.has("Expires") || headers.has("Last-Modified"));

export class CacheDetector {
  /** How far the server's clock is ahead of ours, as the responses show that no cache can have stored. */
  #aheadMs = 0;

  /** A shared cache adds `Age`. A browser's own cache does not, and shows only in an old `Date`. */
  isCached({status, headers}, method, sentAt) {
    const date = Date.parse(headers.get("Date"));
    if (method === "GET" && status < 400 && mayBeStored(headers)) {
      return headers.get("Age") > 0 || date < sentAt + this.#aheadMs - SLACK_MS;
    }
    if (headers.get("Age") > 0) return true;
    if (date) this.#aheadMs = date - Date.now();
    return false;
  }
}
