// The tables of the clients that were refused most.
import {$, button, element, render, wideRow} from "./dom.js";
import {search} from "./search.js";
import {draftTrial} from "./trial.js";
import {number, timeOfDay, who} from "./words.js";

const ROWS = 15;
const KEPT_SECONDS = 600;

/** Explains the counter's latest refused request. If its wait has passed, only what names the counter is still known. */
async function pick({rule, id, counter, shadow}) {
  $("search-text").value = "";
  $("search-text").focus();
  if (shadow || !await search(id, refusal => refusal.rule === rule)) draftTrial(counter);
}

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

function nobody({nodes, left, now, remembered}, filtered) {
  if (remembered > 0 && !filtered) return "Nobody was refused in the last few minutes, but earlier waits are still running. Search with no text to list them.";
  const started = Math.max(...nodes.map(node => node.startedAt ?? 0));
  const where = left.length ? " by the nodes that are still running" : "";
  const since = now - started < KEPT_SECONDS ? ` since ${nodes.length > 1 ? "the newest node" : "this node"} started at ${timeOfDay(started)}` : "";
  return `Nobody has been refused${filtered ? " under these rules" : ""}${where}${since}.`;
}

/** `shows` says whether the filter lets a rule's name through. */
export function showMostRefused(status, rules, shows) {
  // The rows stand still while the operator is on them, so that a click cannot land on another client. A tap leaves a hover behind.
  const paused = $("refused").matches(":has(:focus-visible)") || (matchMedia("(hover: hover)").matches && $("refused").matches(":hover"));
  $("refused-note").textContent = paused ? "paused while you are on it" : "last 5 to 10 minutes";
  if (paused) return;
  const entries = status.mostRefused.filter(entry => shows(entry.rule));
  const real = rows(entries.filter(entry => !entry.shadow), rules);
  const shadow = rows(entries.filter(entry => entry.shadow), rules).slice(0, ROWS / 3);
  render("most-refused", real.length ? real : wideRow(4, nobody(status, entries.length < status.mostRefused.length)));
  render("shadow-refused", shadow.length > 0 && [wideRow(4, "Shadow rules would have refused:"), ...shadow]);
}
