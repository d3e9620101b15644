// Shows the explanation of one client's next request, and resets its counters.
import {api} from "./api.js";
import {$, button, element, render} from "./dom.js";
import {draftOverride} from "./overrides.js";
import {dollars, duration, isAddress, listed, moment, number, wait, who} from "./words.js";

const MAX_FIELDS = 24;
const MAX_MISSES = 20;
const NOTE_MS = 8000;

let rules = [];
let store;

/** The look-up that is on show. An answer for any other is thrown away. */
let current = null;

const inputs = () => [...$("lookup-fields").querySelectorAll("input")];
const ruleOf = finding => rules.find(rule => rule.name === finding.rule) ?? {per: []};
const withoutPrefix = name => name.replace(/^ip\/.*/, "ip");
const isUsed = finding => finding.limits?.some(limit => limit.used > 0);
const names = findings => listed([...new Set(findings.map(finding => finding.rule))]);

function field(name) {
  const input = Object.assign(element("input"), {name, autocomplete: "off", spellcheck: false});
  return element("label", "", name, input);
}

/** The form has a field for each attribute that the rules look at. */
export function followRules(inForce, shared) {
  rules = inForce.rules;
  store = shared;
  const attributes = [...rules.flatMap(rule => rule.per), ...rules.flatMap(rule => rule.conditions), ...inForce.attributesOfTiers];
  const wanted = [...new Set(["client", "ip", ...attributes.map(withoutPrefix)])].slice(0, MAX_FIELDS);
  if (wanted.join() === inputs().map(input => input.name).join()) return;
  const typed = new Map(inputs().map(input => [input.name, input.value]));
  $("lookup-fields").replaceChildren(...wanted.map(field));
  inputs().forEach(input => input.value = typed.get(input.name) ?? "");
  forget();
}

function forget() {
  current = null;
  render("lookup-result");
}

/** Looks up a row of the most refused. Its id finds the counter even if its name is a credential, shown only in part. */
export function pick({rule, id, counter}) {
  const absent = ruleOf({rule}).per.filter(name => !(name in counter)).map(name => [name, ""]);
  const known = Object.entries(counter).filter(([, value]) => !value.startsWith("…"));
  const parameters = new Map([...absent, ...known].map(([name, value]) => [withoutPrefix(name), value]));
  inputs().forEach(input => input.value = parameters.get(input.name) ?? "");
  $("no-others").checked = false;
  $("look-up").focus();
  start([...parameters, ["rule", rule], ["counter-id", id]], counter);
}

function start(parameters, picked) {
  forget();
  current = {query: new URLSearchParams(parameters), picked, shown: new Set()};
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
  if (lookUp === current && turn === lookUp.turn) render("lookup-result", content);
}

function summary(lookUp, {verdict, rules: checked, unchecked}) {
  const say = (tone, text) => element("p", tone, element("strong", "", text));
  const full = findings => findings.filter(finding => finding.fits === false && !finding.shadow);
  const own = [...checked, ...unchecked].filter(finding => ruleOf(finding).per.length > 0);
  if (verdict === "refused") {
    const blocks = full(checked).every(finding => finding.limits.some(limit => limit.count === 0));
    return say("bad", `${blocks ? "Blocked by" : "Over the limit of"} ${names(full(checked))}.`);
  }
  if (verdict === "unavailable") return say("bad", "The next request gets 503, because the store is away.");
  if (!lookUp.query.size) return say("", "Enter a client or an address. These are the counters that everyone shares.");
  const hint = isAddress(lookUp.query.get("client") ?? "") ? " If that is an address, enter it as the ip." : "";
  if (verdict === "fits") {
    return own.some(isUsed) || lookUp.note ? say("good", "The next request fits.") : say("", `No counter exists for this client under the rules that apply.${hint} Its next request fits.`);
  }
  const spent = full(unchecked).filter(isUsed);
  const finding = spent.length ? ` The counter of ${names(spent)} may be spent.` : own.some(isUsed) || lookUp.note ? "" : ` No counter was found for this client.${hint}`;
  return say("", `There is no verdict, because some rules could not be checked.${finding}`);
}

/** A line for each set of attributes that some rules lack. */
function lacking(unchecked) {
  const byLack = new Map();
  unchecked.forEach(finding => byLack.set(listed(finding.lacks), [...byLack.get(listed(finding.lacks)) ?? [], finding]));
  return [...byLack].slice(0, MAX_MISSES).map(([lacks, findings]) => element("p", "", `To check ${names(findings)}, enter the ${lacks}.`));
}

function result(lookUp, answer) {
  const {rules: checked, unchecked, remembered} = answer;
  const local = answer.local || store?.servers.some(server => server.fault);
  const recalled = Object.entries(remembered).map(([name, value]) => value ? `${name} ${value}` : `a client with no ${name}`);
  const misses = checked.filter(finding => !finding.matches);
  // A row stays when its counter is reset, so that the rows below it do not move under the pointer.
  unchecked.filter(finding => isUsed(finding) || finding.overrides?.length || finding.id === lookUp.query.get("counter-id"))
    .forEach(finding => lookUp.shown.add(finding.rule));
  const note = performance.now() < lookUp.note?.until && element("p", lookUp.note.tone, lookUp.note.text);
  return [
    element("div", "", summary(lookUp, answer), lacking(unchecked),
      recalled.length > 0 && element("p", "muted", `This is for ${listed(recalled)}, as in a recent request.`),
      store && element("p", local ? "bad" : "muted", local
        ? "The store is away, so these are this node's own counts against its share of each limit."
        : "These counters are shared by all nodes.")),
    ...[...checked.filter(finding => finding.matches), ...unchecked.filter(finding => finding.id && lookUp.shown.has(finding.rule))]
      .sort((a, b) => rules.indexOf(ruleOf(a)) - rules.indexOf(ruleOf(b)))
      .map(finding => row(lookUp, finding)),
    element("div", "misses", note,
      misses.slice(0, MAX_MISSES).map(({rule, reason}) => element("p", "muted", `${rule} does not apply, because ${reason}.`)),
      misses.length > MAX_MISSES && element("p", "muted", `${number(misses.length - MAX_MISSES)} more rules do not apply.`)),
  ];
}

function limitInWords({count, burst, windowMs, month, remaining, used, resetMs}, rule, assumed, amount) {
  const rate = rule.algorithm === "in-flight" ? "at once" : `per ${month ? "month" : duration(windowMs)}`;
  const size = burst === count ? `${amount(count)} ${rate}` : `${amount(burst)}, refilled at ${amount(count)} ${rate}`;
  if (assumed) return `${amount(used)} used, of an assumed ${size}`;
  return `${amount(remaining)} left of ${size}${resetMs && rule.algorithm !== "in-flight" ? `; more in ${wait(resetMs)}` : ""}`;
}

function row(lookUp, finding) {
  const rule = ruleOf(finding);
  const identity = finding.id === lookUp.query.get("counter-id") ? lookUp.picked : finding.counter;
  const name = who(identity, rule.per);
  const amount = finding.money ? dollars : number;
  const assumed = finding.lacks?.some(attribute => rule.selectors?.includes(attribute) || (rule.per.includes(attribute) && rule.conditions.includes(attribute)));
  const target = `${finding.rule} ${finding.id}`;
  const reset = button("Reset", `Reset ${name} under ${finding.rule}`, `${target} ${lookUp.query}`, () => resetCounter(finding, rule));
  reset.hidden = !isUsed(finding);
  return element("div", "counter",
    element("div", "",
      element("h3", "", finding.rule, element("span", "muted", ` ${name}${rule.match ? `, for ${rule.match}` : ""}`)),
      finding.limits.map(limit =>
        element("p", limit.remaining < Math.max(1, finding.cost) && !finding.fits && !finding.shadow && !assumed && "bad", limitInWords(limit, rule, assumed, amount))),
      !finding.limits.length && element("p", "", finding.unreadable ? "It cannot be read now." : "Unlimited"),
      finding.cost > 1 && !finding.money && element("p", "", `Each request costs ${number(finding.cost)}.`),
      finding.overrides.map(({sets, match, until}) => element("p", "", `The override for ${match} sets the ${sets}${until ? ` until ${moment(until)}` : ""}.`)),
      finding.countsRefusal && element("p", "bad", "The refusal of the next request would count towards this ban."),
      finding.queues && !finding.fits && element("p", "muted", "At the proxy or a gateway, the request may wait in this rule's queue."),
      finding.shadow && element("p", "muted", `This shadow rule refuses nothing.${finding.fits || finding.lacks ? "" : " It would refuse the next request."}`),
      finding.lacks && element("p", "muted", `This rule was not checked, because it depends on the ${listed(finding.lacks)}.`)),
    reset,
    button("Override", `Override ${finding.rule} for ${name}`, target, () => draftOverride(finding.rule, identity, rule.per.length === 1 && finding.id)));
}

async function resetCounter(finding, rule) {
  if (!rule.per.length && !confirm(`Everyone shares the counter of ${rule.name}. Reset it?`)) return;
  const lookUp = current;
  const note = (tone, text) => lookUp.note = {tone, text, until: performance.now() + NOTE_MS};
  try {
    await api(`counters?${new URLSearchParams({rule: finding.rule, "counter-id": finding.id})}`, "DELETE");
    note("", `The counter of ${finding.rule} was reset.`);
  } catch (problem) {
    note("bad", problem.message);
  }
  await refreshLookUp();
}

$("lookup").onsubmit = event => {
  event.preventDefault();
  const typed = inputs().map(input => [input.name, input.value.trim()]).filter(([, value]) => value);
  start($("no-others").checked ? [...typed, ["no-others", "true"]] : typed);
};
$("lookup-fields").oninput = forget;
$("no-others").onchange = () => current && $("lookup").requestSubmit();
