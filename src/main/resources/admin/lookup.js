// Looks one client up under all the rules, and resets its counters.
import {api} from "./api.js";
import {$, button, element, render} from "./dom.js";
import {draftOverride} from "./overrides.js";
import {duration, number, plural, wait, who} from "./words.js";

const MAX_FIELDS = 12;
const ADDRESS = /^(\d{1,3}\.){3}\d{1,3}$|^[\da-f]*:[\da-f]*:[\da-f:.]*(\/\d+)?$/i;

let rules = [];
let shared = false;

/** The look-up that is on show. An answer for any other is thrown away. */
let current = null;

const inputs = () => [...$("lookup-fields").querySelectorAll("input")];
const ruleOf = counter => rules.find(rule => rule.name === counter.rule) ?? {per: []};

function field(name) {
  const input = Object.assign(element("input"), {name, autocomplete: "off", spellcheck: false});
  return element("label", "", name, input);
}

/** The form has a field for each attribute that tells counters apart or chooses a limit. */
export function followRules(inForce, store) {
  rules = inForce;
  shared = Boolean(store);
  const attributes = [...rules.flatMap(rule => rule.per), ...rules.flatMap(rule => rule.selectors)];
  const names = [...new Set(["client", "ip", ...attributes.map(name => name.replace(/^ip\/.*/, "ip"))])].slice(0, MAX_FIELDS);
  if (names.join() === inputs().map(input => input.name).join()) return;
  const typed = new Map(inputs().map(input => [input.name, input.value]));
  $("lookup-fields").replaceChildren(...names.map(field));
  inputs().forEach(input => input.value = typed.get(input.name) ?? "");
  forget();
}

function forget() {
  current = null;
  render("lookup-result");
}

/** Looks up a row of the most refused. Its id finds the counter even if its name is a credential, shown only in part. */
export function pick({rule, id, counter, attributes}) {
  const known = Object.entries({...attributes, ...counter})
    .filter(([, value]) => value && !value.startsWith("…"))
    .map(([name, value]) => [name.replace(/^ip\/.*/, "ip"), value]);
  inputs().forEach(input => input.value = new Map(known).get(input.name) ?? "");
  $("look-up").focus();
  start([...known, ["rule", rule], ["counter-id", id]], counter);
}

function start(parameters, picked) {
  forget();
  current = {query: new URLSearchParams(parameters), picked};
  refreshLookUp();
}

export async function refreshLookUp() {
  const lookUp = current;
  if (!lookUp) return;
  const turn = lookUp.turn = {};
  let content;
  try {
    content = result(lookUp, await api(`lookup?${lookUp.query}`));
  } catch (problem) {
    content = [element("p", "bad", problem.message)];
  }
  if (lookUp === current && turn === lookUp.turn) render("lookup-result", lookUp.note?.cloneNode(true), content);
}

/** Whether the counter was found by its id, while an override looks at the credential that the id stands for. */
const lacksCredential = counter => counter.unknown.some(name => ruleOf(counter).per.includes(name));

/** Whether the verdict rests on attributes that nobody has supplied. */
const isAssumed = counter => lacksCredential(counter) || (counter.unknown.length > 0 && counter.used);

function summary(lookUp, counters) {
  const enforced = counters.filter(counter => !ruleOf(counter).shadow);
  const refusing = enforced.filter(counter => !counter.allowed && !counter.unreadable && !isAssumed(counter));
  const say = (tone, text) => element("p", tone, element("strong", "", text));
  const own = counters.filter(counter => ruleOf(counter).per.length > 0);
  if (refusing.length) return say("bad", `Over the limit of ${refusing.map(counter => counter.rule).join(", ")}.`);
  if (enforced.some(counter => counter.unreadable)) return say("bad", "Some counters cannot be read while the store is away.");
  if (enforced.some(counter => !counter.allowed || lacksCredential(counter))) {
    return say("", "The answer depends on attributes that you have not entered.");
  }
  if (own.some(counter => counter.used) || lookUp.note) return say("good", "The next request fits.");
  if (!lookUp.query.size) return say("", "Enter a client or an address. These are the counters that everyone shares.");
  const hint = ADDRESS.test(lookUp.query.get("client") ?? "") ? " If that is an address, enter it as the ip." : "";
  return say("", `No counter exists for this client.${hint}`);
}

function result(lookUp, {counters, unchecked}) {
  const local = counters.some(counter => counter.local);
  return [
    summary(lookUp, counters),
    shared && element("p", local ? "bad" : "muted", local
      ? "The store is away, so these are this node's own counts against its share of each limit."
      : "These counters are shared by all nodes."),
    ...counters.map(counter => row(lookUp, counter)),
    unchecked > 0 && element("p", "muted", `${plural(unchecked, "quieter rule")} went unchecked, because a look-up reads only so many.`),
  ];
}

function limitInWords({count, burst, windowMs, month, remaining, used, resetMs}, rule, assumed) {
  const rate = rule.algorithm === "in-flight" ? "at once" : `per ${month ? "month" : duration(windowMs)}`;
  const size = burst === count ? `${number(count)} ${rate}` : `${number(burst)}, refilled at ${number(count)} ${rate}`;
  if (assumed) return `${number(used)} used, of an assumed ${size}`;
  return `${number(remaining)} left of ${size}${resetMs && rule.algorithm !== "in-flight" ? `; more in ${wait(resetMs)}` : ""}`;
}

function row(lookUp, counter) {
  const rule = ruleOf(counter);
  const identity = counter.id === lookUp.query.get("counter-id") ? lookUp.picked : counter.counter;
  const name = who(identity, rule.per);
  const assumed = isAssumed(counter);
  const remembered = Object.entries(counter.remembered).map(([attribute, value]) => value ? `${attribute} ${value}` : `a client with no ${attribute}`);
  const target = `${counter.rule} ${counter.id}`;
  return element("div", "counter",
    element("div", "",
      element("h3", "", counter.rule, element("span", "muted", ` ${name}${rule.match ? `, for ${rule.match}` : ""}`)),
      counter.limits.map(limit =>
        element("p", !limit.remaining && !rule.shadow && !assumed && "bad", limitInWords(limit, rule, assumed))),
      !counter.limits.length && element("p", "", counter.unreadable ? "It cannot be read now." : "Unlimited"),
      rule.shadow && element("p", "muted", `This shadow rule refuses nothing.${counter.allowed ? "" : " It would refuse the next request."}`),
      remembered.length > 0 && element("p", "muted", `The limit is for ${remembered.join(" and ")}, as in a recent request.`),
      assumed && element("p", "muted", `This node does not know the client's ${counter.unknown.join(" or ")}. Enter it above if it has one.`)),
    counter.used && button("Reset", `Reset ${name} under ${counter.rule}`, `${target} ${lookUp.query}`, () => reset(counter, rule)),
    button("Override", `Override ${counter.rule} for ${name}`, target, () => draftOverride(counter.rule, identity, rule.per.length === 1 && counter.id)));
}

async function reset(counter, rule) {
  if (!rule.per.length && !confirm(`Everyone shares the counter of ${rule.name}. Reset it?`)) return;
  const lookUp = current;
  try {
    await api(`counters?${new URLSearchParams({rule: counter.rule, "counter-id": counter.id})}`, "DELETE");
    lookUp.note = element("p", "", `The counter of ${counter.rule} was reset.`);
  } catch (problem) {
    lookUp.note = element("p", "bad", problem.message);
  }
  await refreshLookUp();
}

$("lookup").onsubmit = event => {
  event.preventDefault();
  start(inputs().map(input => [input.name, input.value.trim()]).filter(([, value]) => value));
};
$("lookup-fields").oninput = forget;
