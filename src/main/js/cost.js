// Works out what a request costs, because the headers say how many units are left and not how many requests.

/** After a longer gap between two answers, other clients may have spent the difference. */
const FRESH_MS = 1000;

/**
 * No request costs more than has been used of the limit, so that is a safe guess. The guess becomes certain when the window
 * has only just begun, or when two requests in a row go alone and take the same amount. Methods may differ, and the dearest counts.
 */
export class Costs {
  #byMethod = new Map();
  #underWay = 0;
  #events = 0;
  #latest;
  #exceedsLimit = false;

  /** Notes that a request is sent. Give the result to `learn`, whether or not there is an answer. */
  begin(method) {
    const fresh = this.#underWay++ === 0 && performance.now() - this.#latest?.at < FRESH_MS;
    return {method, event: ++this.#events, before: fresh ? this.#latest.remaining : undefined};
  }

  learn({method, event, before}, {remaining, limit, resetMs, windowMs} = {}) {
    const alone = event === this.#events++ && this.#underWay === 1;
    this.#underWay--;
    this.#latest = alone && remaining !== undefined ? {remaining, at: performance.now()} : undefined;
    if (remaining === undefined) return;

    // A bucket's burst can be greater than its limit, which then says nothing about what has been used.
    this.#exceedsLimit ||= remaining > limit;
    const used = this.#exceedsLimit || !(limit > remaining) ? Infinity : limit - remaining;
    const drop = alone && remaining > 0 && before > remaining ? before - remaining : undefined;
    let {cost, certain, lastDrop} = this.#byMethod.get(method) ?? {cost: used === Infinity ? 1 : used};
    // Another client makes one drop look greater. A refill makes drops look smaller, so they never lower a cost that is certain.
    const repeated = drop !== undefined && drop === lastDrop;
    if (drop !== undefined && (!certain || (repeated && drop > cost))) cost = drop;
    certain ||= repeated || used === 1 || (alone && used < Infinity && resetMs >= windowMs);
    this.#byMethod.set(method, {cost: Math.min(cost, used), certain, lastDrop: drop});
  }

  /** What the server said, with `remaining` in requests. While a guess leaves room for none, one is sent to find out. */
  inRequests(said) {
    const {remaining, limit, resetMs, windowMs} = said;
    if (remaining === undefined) return said;
    const costs = [...this.#byMethod.values()];
    const dearest = Math.max(1, ...costs.map(each => each.cost));
    if (remaining > 0 && !costs.some(each => each.certain && each.cost > remaining)) {
      return {...said, remaining: Math.max(1, Math.floor(remaining / dearest))};
    }
    // A bucket's reset is the time until it has one more unit, which may not be enough.
    const refillMs = dearest > 1 && costs.every(each => each.certain) && windowMs * (dearest - remaining) / limit;
    return {...said, remaining: 0, resetMs: resetMs && Math.max(resetMs, refillMs || 0)};
  }
}
