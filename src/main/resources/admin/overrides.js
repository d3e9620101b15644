// Makes, lists and ends overrides.
import {api} from "./api.js";
import {$, button, cell, element, render, wideRow} from "./dom.js";

const form = $("override");

/** The matches of the counter that the form was filled in from, beyond the one that it shows. */
let furtherMatches = {};

/** A credential is stored as its last few characters, then # and a hash that people need not see. */
const values = value => [value].flat().map(one => String(one).replace(/^(….{0,4})#[\w-]{20}$/, "$1")).join(", ");
const matchInWords = match => Object.entries(match).map(([name, value]) => `${name} ${values(value)}`).join(" and ") || "everyone";
const say = (tone, text) => render("override-result", element("p", tone, text));

export function showOverrides({overrides, kept}, rules) {
  render("override-rule", rules.map(rule => new Option(rule.name, rule.name)));
  $("overrides-note").textContent = kept ? "" : "they end with this process, because it has no state directory";
  render("overrides", overrides.length ? overrides.map(row) : wideRow(6, "There are no overrides."));
}

function row({id, rule, match, limits, cost, resets, note, expiresAt, problem}) {
  const terms = [limits != null && values(limits), cost != null && `cost ${cost}`, resets && `resets ${JSON.stringify(resets)}`];
  return element("tr", "",
    cell("For", "", matchInWords(match)),
    cell("Rule", "", rule, problem && element("p", "bad", `It has no effect: ${problem}`)),
    cell("Limits", "", terms.filter(Boolean).join(", ")),
    cell("Until", "", expiresAt ? new Date(expiresAt).toLocaleString("en-GB", {dateStyle: "medium", timeStyle: "short"}) : "you end it"),
    cell("Note", "", note),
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
  form.reset();
  [form.elements.attribute.value, form.elements.matched.value] = first;
  form.elements.rule.value = rule;
  furtherMatches = Object.fromEntries(rest);
  say("muted", [
    missing && `Enter the whole ${first[0]}, because Sluice keeps only its end.`,
    rest.length && `It will also match ${matchInWords(furtherMatches)}.`,
  ].filter(Boolean).join(" "));
  form.elements[missing ? "matched" : "limits"].focus();
}

form.onsubmit = async event => {
  event.preventDefault();
  const typed = name => form.elements[name].value.trim() || undefined;
  const match = typed("attribute") || typed("matched") ? {...furtherMatches, [typed("attribute") ?? ""]: typed("matched") ?? ""} : {};
  if (!Object.keys(match).length && !confirm(`Override ${typed("rule")} for everyone?`)) return;
  const limits = typed("limits").split(/,(?!\d{3}\b)/).map(limit => limit.trim());
  try {
    await api("overrides", "POST",
      {rule: form.elements.rule.value, match, limits: limits.length > 1 ? limits : limits[0], for: typed("for"), note: typed("note")});
    form.reset();
    furtherMatches = {};
    say("good", "The override is in force.");
  } catch (problem) {
    say("bad", problem.message);
  }
};
