// The alerts and tiles at the top of the page.
import {element, render} from "./dom.js";
import {number, percent, plural} from "./words.js";

export const alert = (title, text, detail) =>
  element("div", "alert", element("strong", "", title), " ", text, detail && element("pre", "", detail));

const inLastMinute = series => series.slice(-60).some(Boolean);

export function showAlerts({store, nodes}, rules, {failedReload, warnings}) {
  const servers = store?.servers ?? [];
  render("alerts",
    servers.filter(server => server.fault).map(({address, fault}) => alert(`${store.product} at ${address} is away:`,
      `${fault}. Rules follow their on-store-failure. By default, this node enforces ${percent(store.share)} of each limit.`)),
    servers.filter(server => server.evicts).map(({address, evictionPolicy}) =>
      alert(`${store.product} at ${address} may drop live counters.`, `Its eviction policy is ${evictionPolicy}.`)),
    nodes.filter(node => node.memoryUsed > 0.75).map(({name}) => alert(`Counter memory is nearly full on ${name}.`,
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
      names.join(", ") || "all requests fit", troubled.length > 0 && "bad"),
    tile("Counter memory", `${percent(status.usedBytes / (status.budgetBytes || 1))} of ${number(status.budgetBytes / 2 ** 20)} MB`,
      plural(status.counters, "counter")),
    tile("Waiting", number(status.waiting), "requests in queues"),
    tile("Faults", number(status.failures), "503 answers since start", status.failures > 0 && "bad"));
}
