// A chart for each of the rules that matter most at the moment.
import {$, element} from "./dom.js";
import {number} from "./words.js";

const SECONDS = 300;
const HEIGHT = 130;
const MAX_CHARTS = 6;

const ADMITTED = {fields: ["allowed"], label: "admitted", tone: "allowed"};
const REFUSED = {fields: ["refused"], label: "refused", tone: "refused"};
const WOULD_REFUSE = {fields: ["shadow_refused"], label: "would refuse", tone: "shadow", dash: [3, 4]};
const FAILED = {fields: ["no_room", "failed"], label: "got 503", tone: "failed"};

const sum = values => values.reduce((total, value) => total + value, 0);

/** The mean of the last few seconds. */
export const lately = series => sum(series.slice(-5)) / 5;

const colour = (name, alpha = "") => () => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim() + alpha;
const clock = (seconds, withSeconds) => new Date(seconds * 1000).toTimeString().slice(0, withSeconds ? 8 : 5);
const everySecond = value => Array.from({length: SECONDS}, (_, i) => value(i - SECONDS));

class Chart {
  constructor({name, shadow}) {
    this.lines = shadow ? [ADMITTED, WOULD_REFUSE] : [ADMITTED, REFUSED, FAILED];
    this.key = element("p", "key");
    const area = element("div", "plot");
    area.ariaHidden = "true";
    this.card = element("div", "card", element("h3", "", name, shadow && element("span", "muted", " shadow")), this.key, area);
    const axis = {stroke: colour("muted"), grid: {stroke: colour("line"), width: 1}, ticks: {show: false}};
    this.plot = new uPlot({
      width: 300,
      height: HEIGHT,
      legend: {show: false},
      cursor: {y: false, drag: {x: false}, sync: {key: "time"}},
      scales: {y: {range: (plot, min, max) => [0, Math.max(4, max * 1.1)]}},
      axes: [
        {...axis, size: 24, incrs: [60, 120], values: (plot, ticks) => ticks.map(tick => clock(tick))},
        {...axis, size: 46, values: (plot, ticks) => ticks.map(tick => tick.toLocaleString("en", {notation: "compact"}))},
      ],
      series: [{}, ...this.lines.map(({tone, dash}) =>
        ({stroke: colour(tone), fill: colour(tone, "1c"), width: 1.5, dash, points: {show: false}}))],
      hooks: {setCursor: [() => this.label()]},
    }, [[], ...this.lines.map(() => [])], area);
    this.resizing = new ResizeObserver(() => this.plot.setSize({width: area.clientWidth, height: HEIGHT}));
    this.resizing.observe(area);
  }

  update(now, series) {
    const values = this.lines.map(({fields}) => everySecond(back => sum(fields.map(field => series[field].at(back) ?? 0))));
    // A line for 503 that lay on the axis would only hide the others.
    this.shown = this.lines.map((line, i) => line !== FAILED || values[i].some(Boolean));
    this.plot.setData([everySecond(back => now + back + 1), ...values.map((line, i) => this.shown[i] ? line : line.map(() => null))]);
    this.label();
  }

  /** Shows the figures under the pointer, or else the totals. */
  label() {
    if (!this.shown) return;
    const {data, cursor: {idx}} = this.plot;
    const pointed = idx != null && idx < data[0].length;
    this.key.replaceChildren(
      ...this.lines.flatMap((line, i) =>
        this.shown[i] ? element("span", line.tone, `${number(pointed ? data[i + 1][idx] : sum(data[i + 1]))} ${line.label}`) : []),
      element("i", "muted", pointed ? `at ${clock(data[0][idx], true)}` : "in 5 minutes"));
  }

  destroy() {
    this.resizing.disconnect();
    this.plot.destroy();
  }
}

let charts = new Map();

/** `rules` has the most important first. */
export function showCharts(now, rules) {
  const old = charts;
  charts = new Map();
  for (const rule of rules.slice(0, MAX_CHARTS)) {
    const key = `${rule.shadow} ${rule.digest} ${rule.name}`;
    charts.set(key, old.get(key) ?? new Chart(rule));
    charts.get(key).update(now, rule.series);
  }
  old.forEach((chart, key) => charts.has(key) || chart.destroy());
  if ([...old.keys()].join("\n") !== [...charts.keys()].join("\n")) {
    $("charts").replaceChildren(...[...charts.values()].map(chart => chart.card));
  }
  $("charts-note").textContent = rules.length > MAX_CHARTS ? `the first ${MAX_CHARTS} of ${number(rules.length)} rules` : "";
}
