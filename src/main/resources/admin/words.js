// Numbers, times and counters in words.

export const number = value => value.toLocaleString("en", {maximumFractionDigits: value < 10 ? 1 : 0});
export const percent = share => `${number(100 * share)}%`;
export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

const UNITS = [["d", 864e5], ["h", 36e5], ["min", 6e4], ["s", 1e3], ["ms", 1]];

/** A duration, exactly. */
export function duration(millis) {
  const parts = UNITS.map(([unit, size], i) => [Math.floor((i ? millis % UNITS[i - 1][1] : millis) / size), unit]);
  return parts.filter(([count]) => count).map(part => part.join(" ")).join(" ") || "0 s";
}

/** A wait, rounded up so that it has at most two units. */
export function wait(millis) {
  const step = millis > 864e5 ? 36e5 : millis > 36e5 ? 6e4 : 1e3;
  return duration(Math.ceil(millis / step) * step);
}

/** Who a counter belongs to, given the attributes that its rule counts by. */
export function who(counter, per) {
  const has = Object.entries(counter).map(([name, value]) => name === "client" ? value : `${name} ${value}`);
  const lacks = per.filter(name => !(name in counter) && !(name === "client" && "ip" in counter)).map(name => `no ${name}`);
  return [...has, ...lacks].join(", ") || "everyone together";
}
