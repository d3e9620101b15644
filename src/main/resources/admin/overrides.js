// Makes, lists and ends overrides.
import {api} from "./api.js";
import {$, button, cell, element, render, wideRow} from "./dom.js";
import {isAddress, moment, visible, withoutPrefix} from "./words.js";

const form = $("override");

const MESSAGE_MS = 8000;

let inForce = [];
let fading;
let sending = false;

/** What a counter has put into the form: the attributes that its client lacks, and the values that are not lists. */
let drafted = {absent: [], values: []};

const values = value => [value].flat().map(visible).join(", ");
const matchInWords = match =>
  Object.entries(match).map(([name, value]) => value?.absent ? `no ${name}` : `${name} ${values(value)}`).join(" and ") || "everyone";
const furtherInputs = () => [...$("override-further").querySelectorAll("input")];

/** Good news fades by itself. Any message goes when the form is edited. */
function say(tone, text) {
  clearTimeout(fading);
  render("override-result", text && element("p", tone, text));
  if (tone === "good") fading = setTimeout(say, MESSAGE_MS);
}

/** An override on an attribute that the rule does not count by often matches nobody. But what the operator has entered stays. */
function suggestAttribute() {
  const {attribute, matched, rule} = form.elements;
  if (!attribute.dataset.entered && !matched.value) attribute.value = withoutPrefix(inForce.find(({name}) => name === rule.value)?.per[0] ?? "client");
}

function clearForm() {
  form.reset();
  drafted = {absent: [], values: []};
  delete form.elements.attribute.dataset.entered;
  $("override-further").replaceChildren();
  suggestAttribute();
}

export function showOverrides({overrides, kept}, rules) {
  render("override-rule", rules.map(rule => new Option(rule.name, rule.name)));
  const first = !inForce.length;
  inForce = rules;
  if (first) suggestAttribute();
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

/** Fills the form in for exactly the client of one counter. That includes the attributes which the client lacks. */
export function draftOverride({name: rule, per}, counter) {
  const literal = value => value === visible(value) ? value.replaceAll("*", "\\*") : value;
  const has = Object.entries(counter).map(([name, value]) => [withoutPrefix(name), literal(value)]);
  const [first = ["", ""], ...rest] = has;
  clearForm();
  drafted = {absent: per.filter(name => !(name in counter)).map(withoutPrefix), values: has.map(([, value]) => value)};
  [form.elements.attribute.value, form.elements.matched.value] = first;
  form.elements.attribute.dataset.entered = "yes";
  form.elements.rule.value = rule;
  $("override-further").append(...[...rest, ...drafted.absent.map(name => [name, ""])].map(([name, value]) => {
    const input = Object.assign(element("input"), {value, spellcheck: false, placeholder: value ? "any" : "none"});
    input.dataset.attribute = name;
    return element("label", "", `and ${name}`, input);
  }));
  say();
  form.elements.limits.focus();
}

/** The value of a condition. Commas that were typed separate the values of a list. */
function condition(name, text) {
  if (!text) return drafted.absent.includes(name) && {absent: true};
  const items = drafted.values.includes(text) ? [text] : text.replace(/^\[(.*)]$/, "$1").split(",").map(item => item.trim()).filter(Boolean);
  return items.length === 1 ? items[0] : items;
}

/** Asks about a match that is probably not what was meant. */
function confirmed(rule, match) {
  if (!Object.keys(match).length) return confirm(`Override ${rule} for everyone?`);
  return ![match.client].flat().some(name => typeof name === "string" && isAddress(name))
    || confirm(`${match.client} looks like an address, which needs the attribute ip. Make the override for a client with this name instead?`);
}

form.oninput = () => say();
form.elements.attribute.oninput = event => event.target.dataset.entered = "yes";
form.elements.rule.onchange = suggestAttribute;
form.onsubmit = async event => {
  event.preventDefault();
  const typed = name => form.elements[name].value.trim() || undefined;
  const further = furtherInputs().map(input => [input.dataset.attribute, condition(input.dataset.attribute, input.value.trim())]).filter(([, value]) => value);
  const first = typed("attribute") || typed("matched") ? [[typed("attribute") ?? "", condition("", typed("matched")) || ""]] : [];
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
