// The rules in force, with their traffic.
import {lately} from "./charts.js";
import {$, cell, element, render, wideRow} from "./dom.js";
import {duration, number, percent, plural} from "./words.js";

const MAX_ROWS = 200;
const OUTCOMES = ["allowed", "refused", "shadow_refused", "no_room", "failed"];
const NO_TRAFFIC = {
  totals: Object.fromEntries(OUTCOMES.map(outcome => [outcome, 0])),
  series: Object.fromEntries(OUTCOMES.map(outcome => [outcome, []])),
};

const ELSEWHERE = {elsewhere: true, per: [], limits: [], overrides: []};

/**
 * Joins each rule with its traffic, and adds the rules, or the versions of a rule, that only other nodes have. Those that turn requests away come first,
 * and the order is otherwise the file's.
 */
export function withTraffic(rules, status) {
  const version = ({name, digest}) => `${digest} ${name}`;
  const traffic = new Map(status.rules.map(rule => [version(rule), rule]));
  const known = new Set(rules.map(version));
  const others = status.rules.filter(rule => !known.has(version(rule)))
    .map(({name, digest, series}) => ({...ELSEWHERE, name, digest, shadow: series.shadow_refused.length > 0}));
  return [...rules, ...others].map(rule => {
    const {totals, series} = traffic.get(version(rule)) ?? NO_TRAFFIC;
    const failing = lately(series.no_room) + lately(series.failed) > 0;
    const refusing = lately(series.refused) > 0;
    const seen = outcome => series[outcome].length > 0;
    const rank = [failing, refusing, lately(series.shadow_refused) > 0, seen("refused") || seen("shadow_refused"), seen("allowed"), true].indexOf(true);
    // A node reports only so many rules, so among more of them a missing one may have had traffic.
    const idle = !traffic.has(version(rule)) && traffic.size < MAX_ROWS;
    return {...rule, totals, series, failing, refusing, rank, idle};
  }).sort((a, b) => a.rank - b.rank);
}

function refusals({totals, shadow}) {
  const count = shadow ? totals.shadow_refused : totals.refused;
  const faults = totals.no_room + totals.failed;
  return [
    number(count),
    count > 0 && element("p", "muted", `${shadow ? "would refuse " : ""}${percent(count / (count + totals.allowed))}`),
    faults > 0 && element("p", "bad", `${number(faults)} got 503`),
  ];
}

function how(rule) {
  return [
    rule.counts, rule.algorithm, rule.resets, rule.shadow && "shadow", rule.sync === "lease" && "leased",
    rule.leftOutAtGateways && "not applied to gateways' requests",
    rule.queue && `queue of ${number(rule.queue.size)} for ${duration(rule.queue.waitMs)}`,
    rule.onStoreFailure !== "local" && `${rule.onStoreFailure} in an outage`,
  ].filter(Boolean).join(", ");
}

export function showRules(rules, unmatched, file) {
  $("unmatched").textContent = unmatched ? `No rule applied to ${plural(unmatched, "request")}.` : "";
  $("rules-file").textContent = file ?? "from sluice.limit";
  render("rules",
    rules.slice(0, MAX_ROWS).map(rule => element("tr", "",
      element("td", (rule.failing || rule.refusing) && "bad", rule.name, rule.idle && element("p", "muted", "has counted no request yet")),
      cell("Admitted", "number", number(rule.totals.allowed)),
      cell("Refused", "number", refusals(rule)),
      rule.elsewhere ? Object.assign(element("td", "muted", "Only other nodes have this rule, or this version of it. Choose one in the menu to see it."), {colSpan: 4}) : [
        cell("Applies to", "", rule.match || "every request", rule.except && element("p", "muted", `except ${rule.except}`)),
        cell("Per", "", rule.per.join(", ") || "global"),
        cell("Limits", "", rule.limits.join(", ") || "unlimited", rule.overrides.concat(rule.prices ?? []).map(override => element("p", "muted long", override))),
        cell("How", "", how(rule)),
      ])),
    rules.length > MAX_ROWS && wideRow(7, `There are ${number(rules.length - MAX_ROWS)} more. Use the filter to find one.`));
}
