-- Cycles through 10,000 clients, with requests that are formatted ahead.
local requests, at = {}, 0

function init()
  for i = 1, 10000 do
    local headers = {["X-Client-Id"] = "client-" .. i}
    if wrk.path:find("^/v1/") then headers["X-Forwarded-Uri"] = os.getenv("TARGET") or "/data" end
    headers["Authorization"] = os.getenv("AUTHORIZATION")
    requests[i] = wrk.format(nil, nil, headers)
  end
end

function request()
  at = at % #requests + 1
  return requests[at]
end

function done(summary, latency)
  print(string.format("%d %.2f %.2f %.0f%%", summary.requests / summary.duration * 1e6,
    latency:percentile(50) / 1000, latency:percentile(99) / 1000, 100 * summary.errors.status / summary.requests))
end
