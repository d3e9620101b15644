// Signs in and out, and refreshes each part of the page once a second.
import {api} from "./api.js";
import {showCharts} from "./charts.js";
import {$, render} from "./dom.js";
import {followRules} from "./explanation.js";
import {alert, showAlerts, showTiles} from "./health.js";
import {showOverrides} from "./overrides.js";
import {showMostRefused} from "./refused.js";
import {showRules, withTraffic} from "./rules.js";
import {found} from "./search.js";
import {showTrialFields, tried} from "./trial.js";

const REFRESH_MS = 1000;

let timer;

function show(signedIn) {
  $("dashboard").hidden = $("session").hidden = !signedIn;
  $("sign-in").hidden = signedIn;
}

/** Loading the page again is the sure way to leave no client's name on it. */
function signOut(problem = "") {
  sessionStorage.removeItem("token");
  if (!$("dashboard").hidden) {
    sessionStorage.setItem("reason", problem && "You were signed out, because the node no longer accepts your token.");
    return location.reload();
  }
  sessionStorage.removeItem("reason");
  $("sign-in-problem").textContent = problem;
  show(false);
  $("token").focus();
}

function showScope({nodes, self, store}) {
  const all = nodes.length < store?.nodes ? `Only ${nodes.length} of ${store.nodes} nodes report` : `All ${nodes.length} nodes`;
  const name = node => `${node.name}${node.region ? `, ${node.region}` : ""}${node.id === self ? " (this node)" : ""}`;
  const chosen = $("scope").value;
  const several = nodes.length > 1 || store?.nodes > 1;
  render("scope", new Option(several ? all : name(nodes[0]), ""), several && nodes.map(node => new Option(name(node), node.id)));
  $("scope").value = nodes.some(node => node.id === chosen) ? chosen : "";
}

async function refresh() {
  try {
    // This call goes alone, so that a wrong token counts as one guess.
    const inForce = await api("rules");
    const scope = $("scope").value;
    const [status, overrides] = await Promise.all([api(scope ? `status?node=${scope}` : "status"), api("overrides"), found.refresh(), tried.refresh()]);
    // Another node's rules can be read only if it has the same token, and they arrive a moment after the page opens.
    const ofNode = status.inForce?.rules.length ? status.inForce : undefined;
    const unreadable = !ofNode && status.nodes.some(node => node.id === scope && node.otherRules);
    const rules = withTraffic((ofNode ?? inForce).rules, status);
    const shows = name => name.toLowerCase().includes($("filter").value.trim().toLowerCase());
    const filtered = rules.filter(rule => shows(rule.name));
    show(true);
    $("dashboard").classList.remove("stale");
    $("updated").textContent = `updated ${new Date().toTimeString().slice(0, 8)}`;
    showScope(status);
    showAlerts(status, rules, inForce);
    showTiles(status, rules);
    showCharts(status.now, filtered);
    showMostRefused(status, rules, shows);
    followRules(inForce.rules, status.store);
    showTrialFields(inForce);
    showOverrides(overrides, inForce.rules);
    showRules(filtered, status.unmatched, unreadable ? "these are this node's rules, because those of the chosen node cannot be read" : (ofNode ?? inForce).file);
  } catch (problem) {
    if (problem.status === 401) return signOut("That token was not accepted.");
    if ($("dashboard").hidden) return signOut(problem.message);
    $("dashboard").classList.add("stale");
    render("alerts", alert("The figures below are old.", problem.message));
  }
  clearTimeout(timer);
  timer = setTimeout(refresh, REFRESH_MS);
}

$("scope").onchange = refresh;
$("sign-out").onclick = () => signOut();
$("sign-in").onsubmit = event => {
  event.preventDefault();
  sessionStorage.setItem("token", $("token").value.trim());
  $("token").value = "";
  refresh();
};

if (sessionStorage.getItem("token")) refresh();
else signOut(sessionStorage.getItem("reason") ?? "");
