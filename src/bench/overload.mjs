// The load of src/bench/overload: ten polite clients, joined after a while by one with 150 connections.
// With PORT and CAPACITY it prints one row of the table. With "plot" and the rows' files it prints an SVG.
import {readFileSync, writeFileSync} from "node:fs";
import http from "node:http";
import {setTimeout as sleep} from "node:timers/promises";

const CALM = 6, MEASURED_FROM = 16, END = 30;
const median = values => values.sort((a, b) => a - b)[values.length >> 1];

function ask(port, agent) {
  return new Promise(resolve => http.get({host: "127.0.0.1", port, agent}, response =>
    response.resume().on("end", () => resolve(response.statusCode === 200))).on("error", () => resolve(false)));
}

async function run(port, capacity, name, file) {
  const start = performance.now();
  const now = () => (performance.now() - start) / 1000;
  const agent = number => new http.Agent({keepAlive: true, localAddress: `127.0.1.${number}`});
  const polite = [], work = [];
  let done = 0;
  const counted = async client => {
    const ok = await ask(port, client);
    if (ok && now() >= MEASURED_FROM && now() < END) done++;
    return ok;
  };
  const greedy = agent(100);
  for (let i = 0; i < 150; i++) {
    work.push(sleep(CALM * 1000).then(async () => {
      while (now() < END) if (!await counted(greedy)) await sleep(20);
    }));
  }
  const clients = Array.from({length: 10}, (_, i) => agent(i + 1));
  for (let at = 0, i = 0; at < END; at -= Math.log(1 - Math.random()) / (capacity / 3), i++) {
    if (at > now()) await sleep((at - now()) * 1000);
    const sent = now();
    work.push(counted(clients[i % 10]).then(ok => polite.push({sent, ok, ms: (now() - sent) * 1000})));
  }
  await Promise.all(work);
  const between = (from, to) => polite.filter(({sent}) => sent >= from && sent < to);
  const latency = some => median(some.filter(({ok}) => ok).map(({ms}) => ms));
  const served = some => some.filter(({ok}) => ok).length / some.length;
  const measured = between(MEASURED_FROM, END);
  console.log(name.padEnd(24), ...[done / (END - MEASURED_FROM), 100 * served(measured), latency(between(2, CALM)), latency(measured)]
    .map(value => (value?.toFixed(0) ?? "-").padStart(12)));
  const seconds = Array.from({length: END}, (_, second) => latency(between(second, second + 1)));
  writeFileSync(file, JSON.stringify({name, seconds, served: served(measured)}));
  process.exit();
}

function plot(files) {
  const x = second => 60 + second * 15, y = ms => (230 - ms / 4.5).toFixed(0);
  const text = (left, top, words, more = "") => `<text x="${left}" y="${top}"${more}>${words}</text>`;
  const colors = ["#767676", "#b35900", "#8250df", "#0969da"];
  const lines = files.map(file => JSON.parse(readFileSync(file))).map(({name, seconds, served}, i) =>
    `<polyline fill="none" stroke="${colors[i]}" stroke-width="2" points="${seconds.flatMap((ms, second) => ms ? `${x(second + 0.5)},${y(ms)}` : []).join(" ")}"/>`
    + text(520, [60, 200, 78, 218][i], `${name}, ${(100 * served).toFixed(0)}% served`, ` fill="${colors[i]}"`));
  console.log([
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 760 270" font-family="sans-serif" font-size="13">',
    '<rect width="760" height="270" fill="#fff"/>',
    text(10, 16, `The median latency of polite requests that were served. The greedy client starts at ${CALM} s.`),
    ...[0, 200, 400, 600, 800].map(ms => `<path d="M60 ${y(ms)}H510" stroke="#ddd"/>` + text(54, +y(ms) + 4, `${ms} ms`, ' text-anchor="end"')),
    ...[0, 10, 20, 30].map(second => text(x(second), 250, `${second} s`, ' text-anchor="middle"')),
    ...lines,
    "</svg>"].join("\n"));
}

const [first, ...rest] = process.argv.slice(2);
if (first === "plot") plot(rest);
else await run(+first, +rest[0], rest[1], rest[2]);
