// Shows what the rules would make of one request now, with a reset and an override for each of its counters.
import {api} from "./api.js";
import {$, button, element, render} from "./dom.js";
import {draftOverride} from "./overrides.js";
import {dollars, duration, listed, moment, number, wait, who} from "./words.js";

const MAX_MISSES = 20;
const NOTE_MS = 8000;

let rules = [];
let store;

export function followRules(inForce, shared) {
  rules = inForce;
  store = shared;
}

const ruleOf = finding => rules.find(rule => rule.name === finding.rule) ?? {per: []};
const names = findings => listed([...new Set(findings.map(finding => finding.rule))]);

function verdict({allowed, refusedBy, message, rules: findings}, remembered) {
  const say = (tone, text) => element("p", tone, element("strong", "", text));
  const full = findings.filter(finding => finding.fits === false && !finding.shadow);
  // A remembered request has not met the rules that came later, or those that would have read its body.
  if (allowed && remembered) return say("good", "The rules below would now admit this request.");
  if (allowed) return say("good", findings.some(finding => finding.matches) ? "This request would now be admitted." : "No rule applies, so this request is not limited.");
  if (!refusedBy) return say("bad", `This request would now get 503. ${message}.`);
  const blocks = full.every(finding => finding.limits.some(limit => limit.count === 0));
  return say("bad", `${blocks ? "Blocked by" : "Over the limit of"} ${names(full)}.`);
}

function limitInWords({count, burst, windowMs, month, remaining, resetMs}, rule, amount) {
  const rate = rule.algorithm === "in-flight" ? "at once" : `per ${month ? "month" : duration(windowMs)}`;
  const size = burst === count ? `${amount(count)} ${rate}` : `${amount(burst)}, refilled at ${amount(count)} ${rate}`;
  return `${amount(remaining)} left of ${size}${resetMs && rule.algorithm !== "in-flight" ? `; more in ${wait(resetMs)}` : ""}`;
}

/** The explanation in the element with this id. */
export class Explanation {
  /** The request that is on show. An answer for any other is thrown away. */
  #current = null;

  constructor(id) {
    this.id = id;
  }

  clear() {
    this.#current = null;
    render(this.id);
  }

  /** Posts `body` to the `path` of the admin API, now and with each refresh. `attributes` are those of the request. */
  async show(path, body, attributes) {
    this.clear();
    this.#current = {path, body, attributes};
    await this.refresh();
    $(this.id).firstChild?.scrollIntoView({block: "nearest"});
  }

  async refresh() {
    const shown = this.#current;
    if (!shown) return;
    const turn = shown.turn = {};
    let content;
    try {
      content = this.#content(shown, await api(shown.path, "POST", shown.body));
    } catch (problem) {
      content = element("p", "bad", problem.message);
    }
    if (shown === this.#current && turn === shown.turn) render(this.id, content);
  }

  #content(shown, answer) {
    const local = answer.local || store?.servers.some(server => server.fault);
    const misses = answer.rules.filter(finding => !finding.matches);
    return element("div", "explanation",
      verdict(answer, shown.path === "refusals"),
      element("div", "", store && element("p", local ? "bad" : "muted", local
        ? "The store is away, so these are this node's own counts against its share of each limit."
        : "These counters are shared by all nodes.")),
      answer.rules.filter(finding => finding.matches).map(finding => this.#row(shown, finding)),
      element("div", "misses", performance.now() < shown.note?.until && element("p", shown.note.tone, shown.note.text),
        misses.slice(0, MAX_MISSES).map(({rule, reason}) => element("p", "muted", `${rule} does not apply, because ${reason}.`)),
        misses.length > MAX_MISSES && element("p", "muted", `${number(misses.length - MAX_MISSES)} more rules do not apply.`)));
  }

  #row(shown, finding) {
    const rule = ruleOf(finding);
    // An explanation has only the end of a credential. The request has the credential itself, or its fingerprint.
    const counter = Object.fromEntries(Object.entries(finding.counter)
      .map(([name, value]) => [name, value.startsWith("…") ? shown.attributes[name] ?? value : value]));
    const remembered = shown.path === "refusals";
    const name = who(remembered ? counter : finding.counter, rule.per);
    const amount = finding.money ? dollars : number;
    const target = `${finding.rule} ${finding.id}`;
    const reset = button("Reset", `Reset ${name} under ${finding.rule}`, target, () => this.#reset(finding, rule));
    reset.hidden = finding.auto || !finding.limits.some(limit => limit.used > 0);
    return element("div", "counter",
      element("div", "",
        element("h3", "", finding.rule, element("span", "muted", ` ${name}`)),
        finding.limits.map(limit =>
          element("p", limit.remaining < Math.max(1, finding.cost) && !finding.fits && !finding.shadow && "bad", finding.auto ? limit.limit : limitInWords(limit, rule, amount))),
        !finding.limits.length && element("p", "", finding.unreadable ? "It cannot be read now." : "Unlimited"),
        finding.cost > 1 && !finding.money && element("p", "", `Each request costs ${number(finding.cost)}.`),
        finding.overrides.map(({sets, match, until}) => element("p", "", `The override for ${match} sets the ${sets}${until ? ` until ${moment(until)}` : ""}.`)),
        finding.countsRefusal && element("p", "bad", "The refusal of this request would count towards this ban."),
        finding.queues && !finding.fits && element("p", "muted", "At the proxy or a gateway, the request may wait in this rule's queue."),
        finding.shadow && element("p", "muted", `This shadow rule refuses nothing.${finding.fits ? "" : " It would refuse this request."}`)),
      reset,
      !finding.auto && button("Override", `Override ${finding.rule} for ${name}`, target, () => draftOverride(rule, counter)));
  }

  async #reset(finding, rule) {
    if (!rule.per.length && !confirm(`Everyone shares the counter of ${rule.name}. Reset it?`)) return;
    const shown = this.#current;
    const note = (tone, text) => shown.note = {tone, text, until: performance.now() + NOTE_MS};
    try {
      await api(`counters?${new URLSearchParams({rule: finding.rule, "counter-id": finding.id})}`, "DELETE");
      note("", `The counter of ${finding.rule} was reset.`);
    } catch (problem) {
      note("bad", problem.message);
    }
    await this.refresh();
  }
}
