// One chart for each rule, and the helpers that the rest of the page shares.

/** Builds an element. Strings become text nodes, so a client's name is never read as markup. */
export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter(child => child != null));
  return node;
}

export const number = value => value.toLocaleString("en", {maximumFractionDigits: value < 10 ? 1 : 0});

/** The mean of the last few seconds. */
export function lately(series) {
  const recent = series.slice(-5);
  return recent.reduce((sum, value) => sum + value, 0) / Math.max(1, recent.length);
}

const SERIES = [
  {field: "allowed", label: "admitted", colour: "--allowed"},
  {field: "refused", label: "refused", colour: "--refused"},
  {field: "shadowRefused", label: "would refuse", colour: "--shadow", dash: [3, 4]},
];
const SECONDS = 300;
const HEIGHT = 150;
const colour = (name, alpha = "") => () => getComputedStyle(document.documentElement).getPropertyValue(name).trim() + alpha;
const clock = (seconds, withSeconds) => new Date(seconds * 1000).toTimeString().slice(0, withSeconds ? 8 : 5);

class Chart {
  constructor(parent, name, shadow) {
    this.series = [SERIES[0], SERIES[shadow ? 2 : 1]];
    this.key = element("p", "key");
    const area = element("div", "plot");
    area.ariaHidden = "true";
    this.card = element("div", "card", element("h3", "", name, shadow ? element("span", "muted", " shadow") : null), this.key, area);
    parent.append(this.card);
    const axis = {stroke: colour("--muted"), grid: {stroke: colour("--line"), width: 1}, ticks: {show: false}};
    this.plot = new uPlot({
      width: area.clientWidth,
      height: HEIGHT,
      legend: {show: false},
      cursor: {y: false, drag: {x: false}, sync: {key: "time"}},
      scales: {
        x: {range: (plot, min, max) => [max - SECONDS, max]},
        y: {range: (plot, min, max) => [0, Math.max(4, max * 1.1)]},
      },
      axes: [
        {...axis, size: 24, incrs: [60, 120], values: (plot, ticks) => ticks.map(tick => clock(tick))},
        {...axis, size: 46, values: (plot, ticks) => ticks.map(tick => tick.toLocaleString("en", {notation: "compact"}))},
      ],
      series: [{}, ...this.series.map(one => (
        {stroke: colour(one.colour), fill: colour(one.colour, "1c"), width: 1.5, dash: one.dash, points: {show: false}}))],
      hooks: {setCursor: [() => this.label()]},
    }, [[], [], []], area);
    new ResizeObserver(() => this.plot.setSize({width: area.clientWidth, height: HEIGHT})).observe(area);
  }

  update(times, traffic) {
    this.plot.setData([times, ...this.series.map(one => traffic[one.field])]);
    this.label();
  }

  /** The figures under the pointer, else the present ones. */
  label() {
    if (!this.plot) return;
    const {data, cursor: {idx}} = this.plot;
    const pointed = idx != null && idx < data[0].length;
    this.key.replaceChildren(
      ...this.series.map((one, i) => element("span", one.field, `${number(pointed ? data[i + 1][idx] : lately(data[i + 1]))} ${one.label}`)),
      element("i", "muted", pointed ? clock(data[0][idx], true) : "now"));
  }
}

let charts = [];
let shown = "";

export function drawCharts(parent, status, rules) {
  const shadows = new Set(rules.filter(rule => rule.shadow).map(rule => rule.name));
  const wanted = JSON.stringify(status.rules.map(rule => [rule.name, shadows.has(rule.name)]));
  if (wanted !== shown) {
    charts.forEach(chart => chart.plot.destroy());
    parent.replaceChildren();
    charts = status.rules.map(rule => new Chart(parent, rule.name, shadows.has(rule.name)));
    shown = wanted;
  }
  charts.forEach((chart, i) => chart.update(status.times, status.rules[i]));
}
