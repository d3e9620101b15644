// Reads what a response says about the client's limit, in any of the common dialects.

/** A Unix time in seconds is greater than this, and a delay is not. */
const EPOCH_SECONDS = 1e9;
const EPOCH_MILLIS = 1e12;

const whole = text => /^\d+$/.test(text ?? "") ? Number(text) : undefined;
const decimal = text => /^\d+(\.\d+)?$/.test(text ?? "") ? Number(text) : undefined;
const millis = seconds => seconds === undefined ? undefined : 1000 * seconds;

/** The server's own time is used if it is there, because the client's clock may be wrong. */
function until(time, headers) {
  return Number.isNaN(time) ? undefined : Math.max(0, time - (Date.parse(headers.get("Date")) || Date.now()));
}

function retryAfter(headers) {
  const text = headers.get("Retry-After") ?? "";
  return text.endsWith("GMT") ? until(Date.parse(text), headers) : millis(whole(text));
}

/** The items of a list, each with its name and its parameters. A quoted name may hold any character. */
function items(header) {
  return (header?.match(/(?:"(?:[^"\\]|\\.)*"|[^,"])+/g) ?? []).map(item => {
    const [name, ...parameters] = item.match(/(?:"(?:[^"\\]|\\.)*"|[^;"])+/g)?.map(part => part.trim()) ?? [];
    return {...Object.fromEntries(parameters.map(parameter => parameter.split("="))), name};
  });
}

/** Draft 12 calls the parameters a and w, and drafts 8 to 11 call them r and t. */
function laterDrafts(headers) {
  const policies = items(headers.get("RateLimit-Policy"));
  return items(headers.get("RateLimit")).map(({name, a, r, w, t}) => {
    const policy = policies.find(each => each.name === name);
    return {remaining: whole(a ?? r), resetMs: millis(whole(w ?? t)), limit: whole(policy?.q), windowMs: millis(whole(policy?.w))};
  });
}

function fromFields(field, headers) {
  const reset = decimal(field("reset"));
  const limit = whole(field("limit")?.split(/[,;]/)[0]);
  return {
    remaining: decimal(field("remaining")) === undefined ? undefined : Math.floor(field("remaining")),
    resetMs: reset > EPOCH_MILLIS ? until(reset, headers) : reset > EPOCH_SECONDS ? until(millis(reset), headers) : millis(reset),
    limit,
    windowMs: millis(whole(items(headers.get("RateLimit-Policy")).find(policy => whole(policy.name) === limit)?.w)),
  };
}

/** Draft 7 has the three fields in one header. Draft 6 and the older dialects have a header for each. */
function earlierDialects(headers) {
  const draft7 = new Map(items(headers.get("RateLimit")).map(({name}) => name?.split("=") ?? []));
  const prefixed = ["RateLimit-", "X-RateLimit-", "X-Rate-Limit-"].map(prefix => name => headers.get(prefix + name));
  return [name => draft7.get(name), ...prefixed].map(field => fromFields(field, headers));
}

/** Gives `remaining`, `limit`, `windowMs`, `resetMs` and `retryMs` for the tightest limit. Each is undefined if the response does not say. */
export function standing(headers) {
  const known = limit => limit.remaining !== undefined;
  const limits = laterDrafts(headers).filter(known).sort((a, b) => a.remaining - b.remaining || b.resetMs - a.resetMs);
  return {...(limits[0] ?? earlierDialects(headers).find(known)), retryMs: retryAfter(headers)};
}
