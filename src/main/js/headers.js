// Reads what a response says about the client's limit, in any of the dialects that Sluice writes.

/** A Unix time in seconds is greater than this, and a delay is not. */
const EPOCH_SECONDS = 1e9;

const whole = text => /^\d+$/.test(text ?? "") ? Number(text) : undefined;
const millis = seconds => seconds === undefined ? undefined : 1000 * seconds;

/** The server's own time is used if it is there, because the client's clock may be wrong. */
function until(time, headers) {
  return Number.isNaN(time) ? undefined : Math.max(0, time - (Date.parse(headers.get("Date")) || Date.now()));
}

function retryAfter(headers) {
  const text = headers.get("Retry-After") ?? "";
  return text.endsWith("GMT") ? until(Date.parse(text), headers) : millis(whole(text));
}

/** Draft 12 calls the parameters a and w, and draft 11 calls them r and t. A quoted name may hold any character. */
function drafts(headers) {
  return (headers.get("RateLimit") ?? "").replace(/"(?:[^"\\]|\\.)*"/g, "").split(",").map(item => {
    const parameters = new Map(item.split(";").map(parameter => parameter.trim().split("=")));
    return {
      remaining: whole(parameters.get("a") ?? parameters.get("r")),
      resetMs: millis(whole(parameters.get("w") ?? parameters.get("t"))),
    };
  });
}

function legacy(headers) {
  const reset = whole(headers.get("X-RateLimit-Reset"));
  return {
    remaining: whole(headers.get("X-RateLimit-Remaining")),
    resetMs: reset > EPOCH_SECONDS ? until(millis(reset), headers) : millis(reset),
  };
}

/** Gives `remaining`, `resetMs` and `retryMs` for the tightest limit. Each is undefined if the response does not say. */
export function standing(headers) {
  const known = limit => limit.remaining !== undefined;
  const limits = drafts(headers).filter(known).sort((a, b) => a.remaining - b.remaining || b.resetMs - a.resetMs);
  return {...(limits[0] ?? legacy(headers)), retryMs: retryAfter(headers)};
}
