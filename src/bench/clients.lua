-- Cycles through 10,000 clients, with requests that are formatted ahead. With ADDRESSES set, each has its own address.
local requests, at = {}, 0

function init()
  for i = 1, 10000 do
    if wrk.path == "/v1/check" then
      requests[i] = wrk.format("POST", nil, {["Content-Type"] = "application/json"}, '{"client":"client-' .. i .. '"}')
    else
      local headers = {["X-Client-Id"] = "client-" .. i}
      if wrk.path:find("^/v1/") then headers["X-Forwarded-Uri"] = os.getenv("TARGET") or "/data" end
      if os.getenv("ADDRESSES") then headers["X-Forwarded-For"] = "198.18." .. math.floor(i / 250) .. "." .. i % 250 end
      headers["Authorization"] = os.getenv("AUTHORIZATION")
      requests[i] = wrk.format(nil, nil, headers)
    end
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
