// The tables of the clients that were refused most.
import {$, button, element, render, wideRow} from "./dom.js";
import {pick} from "./lookup.js";
import {number, who} from "./words.js";

const ROWS = 6;

function rows(entries, rules) {
  return entries.toSorted((a, b) => b.refused - a.refused).slice(0, ROWS).map(entry => {
    const name = who(entry.counter, rules.find(rule => rule.name === entry.rule)?.per ?? []);
    return element("tr", "",
      element("td", "", name),
      element("td", "", entry.rule),
      element("td", "number", number(entry.refused)),
      element("td", "", button("Look up", `Look up ${name} under ${entry.rule}`, entry.id, () => pick(entry))));
  });
}

export function showMostRefused({mostRefused}, rules) {
  // The rows stand still while the operator is on them, so that a click cannot land on another client.
  const paused = $("refused").matches(":hover, :focus-within");
  $("refused-note").textContent = paused ? "paused while you are on it" : "last 5 to 10 minutes";
  if (paused) return;
  const real = rows(mostRefused.filter(entry => !entry.shadow), rules);
  const shadow = rows(mostRefused.filter(entry => entry.shadow), rules).slice(0, ROWS / 2);
  render("most-refused", real.length ? real : wideRow(4, "Nobody has been refused."));
  render("shadow-refused", shadow.length > 0 && [wideRow(4, "Shadow rules would have refused:"), ...shadow]);
}
