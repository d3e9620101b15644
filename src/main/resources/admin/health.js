// The alerts and tiles at the top of the page.
import {element, render} from "./dom.js";
import {number, percent, plural, timeOfDay} from "./words.js";

export const alert = (title, text, detail) =>
  element("div", "alert", element("strong", "", title), " ", text, detail && element("pre", "", detail));

const inLastMinute = series => series.slice(-60).some(Boolean);

/** From here on, the store takes no new counters from the addresses that created the most. */
const isNearlyFull = ({memoryUsed}) => memoryUsed > 0.75;

function aboutOtherNode({name, editFailed, failedReload, otherRules, otherToken, hasToken}) {
  return [
    editFailed && alert(`The latest edit of the rules was not applied on ${name}.`, "Its old rules are in force.", failedReload?.mistakes.join("\n")),
    otherRules && alert(`${name} has other rules than this node.`, "An explanation follows this node's rules."),
    (otherToken || !hasToken) && alert(`${name} has ${hasToken ? "another" : "no"} admin token.`, "Its clients are missing from the most refused, and from a search."),
  ];
}

export function showAlerts({store, nodes, self, left}, rules, {failedReload, warnings}) {
  const servers = store?.servers ?? [];
  render("alerts",
    servers.filter(server => server.fault).map(({address, fault}) => alert(`${store.product} at ${address} is away:`,
      `${fault}. Rules follow their on-store-failure. By default, this node enforces ${percent(store.share)} of each limit.`)),
    servers.filter(server => server.evicts).map(({address, evictionPolicy}) =>
      alert(`${store.product} at ${address} may drop live counters.`, `Its eviction policy is ${evictionPolicy}.`)),
    servers.filter(isNearlyFull).map(({address, memoryUsed}) => alert(`${store.product} at ${address} has used ${percent(memoryUsed)} of its memory.`,
      "New counters get 503, starting with the addresses that created the most. Raise its maxmemory.")),
    left.slice(0, 5).map(({name, at}) => alert(`${name} left at ${timeOfDay(at)}.`, "Its figures are missing from the charts, the totals and the most refused.")),
    nodes.filter(node => node.id !== self).flatMap(aboutOtherNode),
    nodes.filter(isNearlyFull).map(({name}) => alert(`Counter memory is nearly full on ${name}.`,
      "The addresses that created the most counters get 503 for new ones.")),
    rules.filter(rule => inLastMinute(rule.series.no_room)).slice(0, 5).map(({name}) =>
      alert(`The rule ${name} has no room for more counters.`, "Some of its requests got 503 in the last minute.")),
    failedReload && alert("The latest edit of the rules was not applied.", "The old rules are in force.", failedReload.mistakes.join("\n")),
    warnings.length > 0 && alert("The rules are in force, but may not do what you meant.", "", warnings.join("\n")));
}

const tile = (title, value, note, tone) =>
  element("div", "card", element("p", "muted", title), element("strong", tone, value), element("p", "muted", note));

function storeTile({store}) {
  if (!store) return tile("Store", "Memory", "the limits are this node's alone", "good");
  const away = store.servers.filter(server => server.fault).length;
  const fullest = Math.max(0, ...store.servers.map(server => server.memoryUsed));
  if (!away && isNearlyFull({memoryUsed: fullest})) {
    return tile("Store", `${store.product} is ${fullest < 0.9 ? "nearly " : ""}full`, `${percent(fullest)} of its memory is used`, "bad");
  }
  return away
    ? tile("Store", `${store.product} is away`, `${away} of ${plural(store.servers.length, "server")}`, "bad")
    : tile("Store", `${store.product} is up`, `${plural(store.nodes, "node")} on ${plural(store.servers.length, "server")}`, "good");
}

export function showTiles(status, rules) {
  const troubled = rules.filter(rule => rule.failing || rule.refusing);
  const names = troubled.slice(0, 3).map(rule => rule.failing ? `${rule.name} (503)` : rule.name);
  render("tiles",
    storeTile(status),
    tile("Turning requests away", `${number(troubled.length)} of ${plural(rules.length, "rule")}`,
      names.join(", ") || "none in the last 5 seconds", troubled.length > 0 && "bad"),
    tile("Counter memory", `${percent(status.usedBytes / (status.budgetBytes || 1))} of ${number(status.budgetBytes / 2 ** 20)} MB`,
      plural(status.counters, "counter")),
    tile("Waiting", number(status.waiting), "requests in queues"),
    tile("Faults", number(status.failures), "503 answers since start", status.failures > 0 && "bad"));
}
