export interface PacedFetchOptions {
  /** The function that sends requests. The default is the global `fetch`. */
  fetch?: typeof fetch;
  /** Requests with the same key share a pace. The default is the origin of the URL. */
  key?: (url: URL) => string;
  /** How often a 429 is retried. The default is 3. */
  retries?: number;
  /** Whether a POST or PATCH is retried even without an `Idempotency-Key`. The default is false. */
  retryUnsafe?: boolean;
  /** The longest pause that a server can ask for, in milliseconds. The default is 60,000. */
  maxWaitMs?: number;
  /** How many requests may wait. Any more are rejected with a `RangeError`. The default is 1,000. */
  maxQueue?: number;
}

/** Returns a function like `fetch` that holds requests back so that the server does not refuse them. */
export function pacedFetch(options?: PacedFetchOptions): typeof fetch;
