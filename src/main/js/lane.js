// Decides when each of the requests that share a limit may be sent.

/** How long a request without an answer holds up the next one, while nothing is known to be left. */
const PROBE_MS = 1000;

/** What a server said this long ago no longer counts. */
const MEMORY_MS = 60_000;

/**
 * A lane sends as many requests as the server has said are left. When none are, it waits for the reset and then sends
 * one request alone, whose answer says how many may follow.
 */
export class Lane {
  #waiting = [];
  #available = 0;
  #sent = 0;
  #answered = 0;
  #round = 0;
  #readyAt = 0;
  #sentAt = -Infinity;
  #limitedAt = -Infinity;
  #timer;

  /** Whether the lane holds nothing that is worth keeping. */
  get idle() {
    return !this.#waiting.length && this.#sent === this.#answered && performance.now() >= this.#readyAt;
  }

  get waiting() {
    return this.#waiting.length;
  }

  /** Resolves with a ticket when the request may be sent. A retry goes `first`. */
  turn(signal, first) {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const abort = () => {
        this.#waiting.splice(this.#waiting.indexOf(waiter), 1);
        reject(signal.reason);
        this.#release();
      };
      const waiter = ticket => {
        signal?.removeEventListener("abort", abort);
        resolve(ticket);
      };
      signal?.addEventListener("abort", abort, {once: true});
      this.#waiting[first ? "unshift" : "push"](waiter);
      this.#release();
    });
  }

  #release() {
    clearTimeout(this.#timer);
    while (this.#waiting.length) {
      const now = performance.now();
      if (this.#available === 0) {
        const probeAt = Math.max(this.#readyAt, this.#sent > this.#answered ? this.#sentAt + PROBE_MS : 0);
        if (now < probeAt) {
          this.#timer = setTimeout(() => this.#release(), Math.ceil(probeAt - now));
          return;
        }
      } else {
        this.#available--;
      }
      this.#sent++;
      this.#sentAt = now;
      this.#waiting.shift()({round: this.#round, answeredBefore: this.#answered});
    }
  }

  /**
   * Takes in the answer to a request. `remaining` is what the server said was left, and `pauseMs` is how long to send
   * nothing. Without an answer, leave out the second argument.
   */
  learn(ticket, {remaining, pauseMs, succeeded} = {}) {
    const now = performance.now();
    this.#answered++;
    if (pauseMs !== undefined) {
      // What the requests that are already under way say is left will be out of date after the pause.
      this.#round++;
      this.#available = 0;
      this.#readyAt = Math.max(this.#readyAt, now + pauseMs);
      this.#limitedAt = now;
    } else if (remaining === undefined) {
      if (succeeded && now - this.#limitedAt > MEMORY_MS) this.#available = Infinity;
    } else if (ticket.round === this.#round && now >= this.#readyAt) {
      // The server may not yet have counted the requests that were under way at the same time.
      const surely = Math.max(0, remaining - (this.#sent - ticket.answeredBefore - 1));
      this.#available = this.#available === Infinity ? surely : Math.min(remaining, Math.max(this.#available, surely));
      this.#limitedAt = now;
    }
    this.#release();
  }
}
