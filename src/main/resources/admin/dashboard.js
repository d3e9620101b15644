import {drawCharts, element, lately, number} from "./charts.js";

const $ = id => document.getElementById(id);
const REFRESH_MS = 1000;

let token = sessionStorage.getItem("token");
let rules = [];
let lookedUp = null;
let pickedId = null; // A credential is shown only in part, so its counter is found by its id.
let refreshing = null;

async function api(path, method = "GET") {
  // A header holds bytes, so the token goes as UTF-8.
  const bearer = String.fromCharCode(...new TextEncoder().encode(token));
  const response = await fetch(`/admin/api/${path}`,
    {method, headers: {Authorization: `Bearer ${bearer}`}, signal: AbortSignal.timeout(5000)});
  if (response.status === 401) signOut("That token was not accepted.");
  if (!response.ok) throw new Error((await response.json()).error);
  return response.status === 204 ? null : response.json();
}

function signOut(problem = "") {
  token = null;
  sessionStorage.removeItem("token");
  clearTimeout(refreshing);
  $("sign-in-problem").textContent = problem;
  showDashboard(false);
  $("token").focus();
}

function showDashboard(shown) {
  $("dashboard").hidden = $("sign-out").hidden = $("node").hidden = !shown;
  $("sign-in").hidden = shown;
}

/** Replaces content only when it has changed, so that selections stay and screen readers do not repeat it. */
function render(id, ...children) {
  const next = $(id).cloneNode(false);
  next.append(...children);
  if (!next.isEqualNode($(id))) $(id).replaceChildren(...next.childNodes);
}

async function refresh() {
  try {
    const [status, inForce] = await Promise.all([api("status"), api("rules")]);
    if (!token) return;
    rules = inForce.rules;
    showDashboard(true);
    $("dashboard").classList.remove("stale");
    $("node").textContent = `${location.host}${status.region ? `, region ${status.region}` : ""}, updated ${new Date().toTimeString().slice(0, 8)}`;
    $("lookup-scope").textContent = status.redis ? "shared by all nodes" : "this node";
    showAlerts(status, inForce);
    showTiles(status);
    drawCharts($("charts"), status, rules);
    showMostRefused(status);
    showRules(inForce);
  } catch (problem) {
    if (!token) return;
    showDashboard(true);
    $("dashboard").classList.add("stale");
    render("alerts", alert("This node does not answer.", `The figures below are old. ${problem.message}`));
  }
  clearTimeout(refreshing);
  refreshing = setTimeout(refresh, REFRESH_MS);
}

const alert = (title, text, detail) => element("div", "alert", element("strong", "", title), " ", text, detail && element("pre", "", detail));
const percent = share => `${number(100 * share)}%`;
const megabytes = bytes => `${number(bytes / 2 ** 20)} MB`;
const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

function showAlerts(status, {failedReload, warnings}) {
  const alerts = [];
  for (const {address, fault, evictionPolicy} of status.redis?.servers ?? []) {
    if (fault) {
      alerts.push(alert(`Redis at ${address} is away:`, `${fault}. Rules follow their on-store-failure; by default this node enforces ${percent(status.redis.share)} of each limit.`));
    }
    if (evictionPolicy && evictionPolicy !== "noeviction") {
      alerts.push(alert(`Redis at ${address} may drop live counters.`, `Its maxmemory-policy is ${evictionPolicy}, not noeviction.`));
    }
  }
  if (status.usedBytes > 0.75 * status.budgetBytes) {
    alerts.push(alert("Counter memory is nearly full.", "The addresses that created the most counters get 503 for new ones."));
  }
  for (const {name} of status.rules.filter(rule => rule.noRoom.slice(-60).some(Boolean))) {
    alerts.push(alert(`The rule ${name} has no room for more counters.`, "Some of its requests got 503 in the last minute."));
  }
  if (failedReload) {
    alerts.push(alert("The latest edit of the rules was not applied.", "The old rules are in force.", failedReload.mistakes.join("\n")));
  }
  if (warnings.length) {
    alerts.push(alert("The rules are in force, but may not do what you meant.", "", warnings.join("\n")));
  }
  render("alerts", ...alerts);
}

function showTiles(status) {
  const tile = (title, value, note, tone = "") => element("div", "card", element("p", "muted", title), element("strong", tone, value), element("p", "muted", note));
  const {redis} = status;
  const away = redis?.servers.filter(server => server.fault).length;
  const refusing = status.rules.filter(rule => lately(rule.refused) > 0);
  render("tiles",
    !redis ? tile("Store", "Memory", "limits are this node's alone", "good")
      : away ? tile("Store", "Redis is away", `${away} of ${plural(redis.servers.length, "server")}`, "bad")
      : tile("Store", "Redis is up", `${plural(redis.nodes, "node")} on ${plural(redis.servers.length, "server")}`, "good"),
    tile("Refusing now, this node", `${refusing.length} of ${plural(rules.length, "rule")}`,
      refusing.slice(0, 3).map(rule => rule.name).join(", ") || "all requests fit", refusing.length ? "bad" : ""),
    tile("Counter memory, this node", `${percent(status.usedBytes / status.budgetBytes)} of ${megabytes(status.budgetBytes)}`, plural(status.counters, "counter")),
    tile("Waiting, this node", number(status.waiting), "requests in queues"),
    tile("Faults, this node", number(status.failures), "503 answers since start", status.failures ? "bad" : ""));
}

const who = counter => Object.entries(counter).map(([name, value]) => name === "client" ? value : `${name} ${value}`).join(", ") || "everyone";

function showMostRefused(status) {
  // Rows stand still while the operator is on them.
  if ($("most-refused").matches(":hover, :focus-within")) return;
  const rows = status.rules
    .flatMap(rule => rule.mostRefused.map(entry => ({...entry, rule: rule.name})))
    .sort((a, b) => b.refused - a.refused)
    .slice(0, 8)
    .map(({counter, id, rule, refused}) => {
      const button = element("button", "", "Look up");
      button.ariaLabel = `Look up ${who(counter)} under ${rule}`;
      button.onclick = () => pick(rule, counter, id);
      const shadow = rules.find(other => other.name === rule)?.shadow;
      return element("tr", "", element("td", "", who(counter)), element("td", "", rule, shadow ? element("span", "muted", " shadow") : null),
        element("td", "number", number(refused)), element("td", "", button));
    });
  const nobody = element("td", "muted", "Nobody has been refused.");
  nobody.colSpan = 4;
  render("most-refused", ...(rows.length ? rows : [element("tr", "", nobody)]));
}

function showRules({file}) {
  $("rules-file").textContent = file ?? "built in";
  render("rules", ...rules.map(rule => element("tr", "",
    element("td", "", rule.name),
    element("td", "", rule.match || "every request", rule.except && element("p", "muted", `except ${rule.except}`)),
    element("td", "", rule.per.join(", ") || "global"),
    element("td", "", rule.limits.join(", ") || "unlimited", ...rule.overrides.map(override => element("p", "muted", override))),
    element("td", "", [
      rule.algorithm, rule.leftOutAtGateways && "not applied to gateways' requests", rule.shadow && "shadow", rule.sync === "lease" && "leased",
      rule.queue && `queue of ${number(rule.queue.size)} for ${duration(rule.queue.waitMs)}`,
      rule.onStoreFailure !== "local" && `${rule.onStoreFailure} without Redis`,
    ].filter(Boolean).join(", ")))));

  const chosen = $("lookup-rule").value;
  render("lookup-rule", ...rules.map(rule => new Option(rule.name, rule.name)));
  if (rules.some(rule => rule.name === chosen)) $("lookup-rule").value = chosen;
  else showFields();
}

function duration(millis) {
  const [unit, size] = [["d", 864e5], ["h", 36e5], ["min", 6e4], ["s", 1e3]].find(([, size]) => millis >= size) ?? ["ms", 1];
  return `${number(millis / size)} ${unit}`;
}

function showFields(values = {}) {
  const {per} = rules.find(rule => rule.name === $("lookup-rule").value);
  const names = per.includes("client") && !per.includes("ip") ? [...per, "ip"] : per;
  $("lookup-attributes").replaceChildren(...names.map(name => {
    const input = Object.assign(element("input"), {name, value: values[name] ?? "", autocomplete: "off", spellcheck: false});
    return element("label", "", per.includes(name) ? name : "or ip, if unnamed", input);
  }));
  forgetLookUp();
}

function forgetLookUp() {
  lookedUp = pickedId = null;
  $("reset").disabled = true;
  render("lookup-result");
}

function pick(rule, counter, id) {
  $("lookup-rule").value = rule;
  showFields(counter);
  pickedId = id;
  $("look-up").focus();
  lookUp();
}

async function lookUp(note) {
  const inputs = [...$("lookup-attributes").querySelectorAll("input")];
  const query = new URLSearchParams([["rule", $("lookup-rule").value], ...inputs.map(input => [input.name, input.value])]);
  if (pickedId) query.set("counter-id", pickedId);
  try {
    const {allowed, limits} = await api(`counters?${query}`);
    lookedUp = query;
    $("reset").disabled = false;
    render("lookup-result",
      element("p", allowed ? "good" : "bad", note, element("strong", "", allowed ? "The next request fits." : "Over the limit.")),
      ...limits.map(({limit, windowMs, remaining, resetMs}) => element("p", "",
        `${number(remaining)} left of ${number(limit)} in ${duration(windowMs)}`, resetMs ? `; more in ${duration(resetMs)}` : null)));
  } catch (problem) {
    render("lookup-result", element("p", "bad", problem.message));
  }
}

$("reset").onclick = async () => {
  try {
    await api(`counters?${lookedUp}`, "DELETE");
    await lookUp("Reset. ");
  } catch (problem) {
    render("lookup-result", element("p", "bad", problem.message));
  }
};
$("lookup").onsubmit = event => {
  event.preventDefault();
  lookUp();
};
$("lookup-rule").onchange = () => showFields();
$("lookup-attributes").oninput = forgetLookUp;
$("sign-out").onclick = () => signOut();
$("sign-in").onsubmit = event => {
  event.preventDefault();
  token = $("token").value.trim();
  $("token").value = "";
  sessionStorage.setItem("token", token);
  refresh();
};

if (token) refresh();
else signOut();
