// Numbers, times and counters in words.

export const number = value => value.toLocaleString("en", {maximumFractionDigits: value < 10 ? 1 : 0});
export const dollars = millionths => (millionths / 1e6).toLocaleString("en", {style: "currency", currency: "USD", maximumFractionDigits: millionths < 1e6 ? 6 : 2});
export const listed = items => items.length > 8 ? `${items.slice(0, 8).join(", ")} and ${items.length - 8} more` : new Intl.ListFormat("en-GB").format(items);
export const moment = time => new Date(time).toLocaleString("en-GB", {dateStyle: "medium", timeStyle: "short"});
export const timeOfDay = seconds => new Date(seconds * 1000).toTimeString().slice(0, 8);
export const isAddress = text => /^(\d{1,3}\.){3}\d{1,3}(\/\d+)?$|^[\da-f]*:[\da-f]*:[\da-f:.]*(\/\d+)?$/i.test(text);
export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** Only all is 100%, and only none is 0%. */
export function percent(share) {
  if (share > 0.99 && share < 1) return `${Math.floor(1000 * share) / 10}%`;
  return share > 0 && share < 0.001 ? "<0.1%" : `${number(100 * share)}%`;
}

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

export const withoutPrefix = name => name.replace(/^ip\/.*/, "ip");

/** A credential is kept as its last few characters, then # and a hash that people need not see. */
export const visible = value => String(value).replace(/^(….{0,4})#[\w-]{20}$/, "$1");

/** Who a counter belongs to, given the attributes that its rule counts by. */
export function who(counter, per) {
  const has = Object.entries(counter).map(([name, value]) => name === "client" ? visible(value) : `${name} ${visible(value)}`);
  const lacks = per.filter(name => !(name in counter) && !(name === "client" && "ip" in counter)).map(name => `no ${name}`);
  return [...has, ...lacks].join(", ") || "everyone together";
}
