// Finds refused requests on all nodes, and explains the one that is chosen.
import {api} from "./api.js";
import {$, button, element, render} from "./dom.js";
import {Explanation} from "./explanation.js";
import {plural, timeOfDay, visible} from "./words.js";

export const found = new Explanation("found");

/** The latest search. An answer to any other is thrown away. */
let latest;

function inWords({attributes: {method, host, path, ...others}}) {
  const sender = Object.entries(others).map(([name, value]) => `${name} ${visible(value)}`).join(", ");
  return {sender: sender || "a request without attributes", call: [method, host, path].filter(Boolean).join(" ")};
}

function list(answer, chosen) {
  const {refusals, more, silentNodes} = answer;
  const row = refusal => {
    const {sender, call} = inWords(refusal);
    return element("div", refusal === chosen ? "counter chosen" : "counter",
      element("div", "", element("h3", "long", sender),
        element("p", "muted long", `${refusal.rule} refused ${call || "it"} at ${timeOfDay(Date.parse(refusal.at) / 1000)}`)),
      button("Explain", `Explain ${sender} under ${refusal.rule}`, `${refusal.rule} ${refusal.id} ${refusal.at} ${latest.number}`, () => choose(answer, refusal)));
  };
  render("search-result",
    silentNodes > 0 && element("p", "bad", `${plural(silentNodes, "node")} did not answer, so some refusals may be missing.`),
    refusals.length ? refusals.map(row) : element("p", "", "No refusal was found whose wait is still running."),
    more && element("p", "muted", "There are more. Search for something more exact."));
}

function choose(answer, refusal) {
  list(answer, refusal);
  found.show("refusals", refusal, refusal.attributes);
}

/** Shows the refusals that the text finds and that pass the test, and explains the first. Returns false if there are none. */
export async function search(text, wanted = () => true) {
  const mine = latest = {number: (latest?.number ?? 0) + 1};
  found.clear();
  render("search-result", element("p", "muted", "Searching…"));
  try {
    const answer = await api(`refusals?${new URLSearchParams({q: text})}`);
    if (mine !== latest) return true;
    answer.refusals = answer.refusals.filter(wanted);
    if (answer.refusals.length) choose(answer, answer.refusals[0]);
    else list(answer);
    return answer.refusals.length > 0;
  } catch (problem) {
    if (mine === latest) render("search-result", element("p", "bad", problem.message));
    return true;
  }
}

$("search").onsubmit = event => {
  event.preventDefault();
  search($("search-text").value);
};
