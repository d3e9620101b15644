// Makes, lists and ends overrides.
import {api} from "./api.js";
import {$, button, cell, element, render, wideRow} from "./dom.js";
import {isAddress, moment} from "./words.js";

const form = $("override");

const MESSAGE_MS = 8000;

let inForce = [];
let fading;
let sending = false;

/** A credential is stored as its last few characters, then # and a hash that people need not see. */
const values = value => [value].flat().map(one => String(one).replace(/^(….{0,4})#[\w-]{20}$/, "$1")).join(", ");
const matchInWords = match => Object.entries(match).map(([name, value]) => `${name} ${values(value)}`).join(" and ") || "everyone";
const furtherInputs = () => [...$("override-further").querySelectorAll("input")];

/** Good news fades by itself. Any message goes when the form is edited. */
function say(tone, text) {
  clearTimeout(fading);
  render("override-result", text && element("p", tone, text));
  if (tone === "good") fading = setTimeout(say, MESSAGE_MS);
}

/** An override on an attribute that the rule does not count by often matches nobody. */
function followRule() {
  const [attribute = "client"] = inForce.find(rule => rule.name === form.elements.rule.value)?.per ?? [];
  form.elements.attribute.value = attribute.replace(/^ip\/.*/, "ip");
  $("override-further").replaceChildren();
}

function clearForm() {
  form.reset();
  followRule();
}

export function showOverrides({overrides, kept}, rules) {
  render("override-rule", rules.map(rule => new Option(rule.name, rule.name)));
  const first = !inForce.length;
  inForce = rules;
  if (first) followRule();
  $("overrides-note").textContent = kept ? "" : "they end with this process, because it has no state directory";
  render("overrides", overrides.length ? overrides.map(row) : wideRow(6, "There are no overrides."));
}

function row({id, rule, match, limits, cost, resets, note, expiresAt, problem}) {
  const terms = [limits != null && values(limits), cost != null && `cost ${cost}`, resets && `resets ${JSON.stringify(resets)}`];
  return element("tr", "",
    cell("For", "", element("div", "long", matchInWords(match))),
    cell("Rule", "", rule, problem && element("p", "bad", `It has no effect: ${problem}`)),
    cell("Limits", "", terms.filter(Boolean).join(", ")),
    cell("Until", "", expiresAt ? moment(expiresAt) : "you end it"),
    cell("Note", "", note && element("div", "long", note)),
    element("td", "", button("End", `End the override of ${rule} for ${matchInWords(match)}`, id, () => end(id))));
}

async function end(id) {
  try {
    await api(`overrides/${id}`, "DELETE");
    say("good", "The override has ended.");
  } catch (problem) {
    say("bad", problem.message);
  }
}

/**
 * Fills the form in for one counter. If the counter has a single attribute, its id is also that attribute's `hash`, and
 * can stand for a credential. Otherwise the form asks for the credential.
 */
export function draftOverride(rule, counter, hash) {
  const literal = value => !value.startsWith("…") ? value.replaceAll("*", "\\*") : hash ? `${value}#${hash}` : "";
  const [first = ["", ""], ...rest] = Object.entries(counter)
    .map(([name, value]) => [name.replace(/^ip\/.*/, "ip"), literal(value)])
    .sort(([, a], [, b]) => Boolean(a) - Boolean(b));
  const missing = first[0] && !first[1];
  clearForm();
  [form.elements.attribute.value, form.elements.matched.value] = first;
  form.elements.rule.value = rule;
  $("override-further").append(...rest.map(([name, value]) => {
    const input = Object.assign(element("input"), {value, spellcheck: false});
    input.dataset.attribute = name;
    return element("label", "", `and ${name}`, input);
  }));
  say("muted", missing && `Enter the whole ${first[0]}, because Sluice keeps only its end.`);
  form.elements[missing ? "matched" : "limits"].focus();
}

/** Asks about a match that is probably not what was meant. */
function confirmed(rule, match) {
  if (!Object.keys(match).length) return confirm(`Override ${rule} for everyone?`);
  return !isAddress(match.client ?? "")
    || confirm(`${match.client} looks like an address, which needs the attribute ip. Make the override for a client with this name instead?`);
}

form.oninput = () => say();
form.elements.rule.onchange = followRule;
form.onsubmit = async event => {
  event.preventDefault();
  const typed = name => form.elements[name].value.trim() || undefined;
  const further = furtherInputs().map(input => [input.dataset.attribute, input.value.trim()]).filter(([, value]) => value);
  const first = typed("attribute") || typed("matched") ? [[typed("attribute") ?? "", typed("matched") ?? ""]] : [];
  const match = Object.fromEntries([...further, ...first]);
  if (sending || !confirmed(typed("rule"), match)) return;
  const limits = (typed("limits") ?? "").replace(/^\[(.*)]$/, "$1").split(/,(?!\d{3}\b)/).map(limit => limit.trim());
  sending = true;
  try {
    await api("overrides", "POST",
      {rule: form.elements.rule.value, match, limits: limits.length > 1 ? limits : limits[0], for: typed("for"), note: typed("note")});
    clearForm();
    say("good", "The override is in force.");
  } catch (problem) {
    say("bad", problem.message);
  } finally {
    sending = false;
  }
};
