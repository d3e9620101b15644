// Explains a whole request as it is typed. A blank field is an attribute that the request lacks.
import {$, element} from "./dom.js";
import {Explanation} from "./explanation.js";
import {withoutPrefix} from "./words.js";

const MAX_FIELDS = 24;
const AT_FIRST = {ip: "203.0.113.7", method: "GET", path: "/"};

export const tried = new Explanation("trial-result");

const inputs = () => [...$("trial-fields").querySelectorAll("input")];

function field(name, value = "") {
  return element("label", "", name, Object.assign(element("input"), {name, value, autocomplete: "off", spellcheck: false}));
}

/** The form has a field for each attribute that the rules look at. The node supplies the region. */
export function showTrialFields({rules, attributesOfTiers}) {
  const attributes = [...rules.flatMap(rule => rule.per), ...rules.flatMap(rule => rule.conditions), ...attributesOfTiers];
  const wanted = [...new Set(["client", ...Object.keys(AT_FIRST), ...attributes.map(withoutPrefix)])]
    .filter(name => name !== "region").slice(0, MAX_FIELDS);
  if (wanted.join() === inputs().map(input => input.name).join()) return;
  const typed = {...AT_FIRST, ...Object.fromEntries(inputs().map(input => [input.name, input.value]))};
  $("trial-fields").replaceChildren(...wanted.map(name => field(name, typed[name])));
  tried.clear();
}

/** Fills in what a counter says about its client, and leaves the rest of the request to the operator. */
export function draftTrial(counter) {
  const known = Object.entries(counter).filter(([, value]) => !value.startsWith("…"))
    .map(([name, value]) => withoutPrefix(name) === "ip" ? ["ip", value.replace(/\/\d+$/, "")] : [name, value]);
  const values = {...AT_FIRST, ...Object.fromEntries(known)};
  inputs().forEach(input => input.value = values[input.name] ?? "");
  tried.clear();
  $("try").focus();
}

$("trial").onsubmit = event => {
  event.preventDefault();
  const attributes = Object.fromEntries(inputs().map(input => [input.name, input.value.trim()]).filter(([, value]) => value));
  tried.show("explain", {attributes}, attributes);
};
$("trial-fields").oninput = () => tried.clear();
