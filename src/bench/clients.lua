-- Cycles through 10,000 clients, with requests that are formatted ahead. With ADDRESSES set, each has its own address.
local requests, at = {}, 0

local browser = {
  ["User-Agent"] = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36",
  ["Accept"] = "text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,*/*;q=0.8",
  ["Accept-Encoding"] = "gzip, deflate, br, zstd", ["Accept-Language"] = "en-GB,en;q=0.9", ["Cache-Control"] = "max-age=0",
  ["Cookie"] = "session=" .. string.rep("a1b2c3d4", 80), ["Referer"] = "https://shop.example/catalogue/shoes?page=2",
  ["Sec-Ch-Ua"] = '"Chromium";v="140", "Not=A?Brand";v="24"', ["Sec-Ch-Ua-Mobile"] = "?0", ["Sec-Ch-Ua-Platform"] = '"Linux"',
  ["Sec-Fetch-Dest"] = "document", ["Sec-Fetch-Mode"] = "navigate", ["Sec-Fetch-Site"] = "same-origin",
}

-- A chat of about this many bytes, in messages of a kilobyte. The path gives the length, as in /30000/chat/completions.
local function chat(bytes, more)
  local message = '{"role":"user","content":"' .. string.rep("Some words of a question. ", math.min(38, bytes / 26)) .. '"}'
  return '{"model":"small",' .. more .. '"messages":[' .. string.rep(message .. ",", bytes / 1000) .. message .. ']}'
end

function init()
  local bytes, stream = wrk.path:match("^/(%d+)(%-?%a*)/chat/completions$")
  if bytes then
    local body = chat(tonumber(bytes), stream == "" and "" or '"stream":true,')
    for i = 1, 20 do requests[i] = wrk.format("POST", nil, {["Content-Type"] = "application/json", ["X-Client-Id"] = "client-" .. i}, body) end
    return
  end
  for i = 1, 10000 do
    if wrk.path == "/v1/check" then
      requests[i] = wrk.format("POST", nil, {["Content-Type"] = "application/json"}, '{"client":"client-' .. i .. '"}')
    else
      local headers = {["X-Client-Id"] = "client-" .. i}
      if wrk.path:find("^/v1/") then headers["X-Forwarded-Uri"] = os.getenv("TARGET") or "/data" end
      if os.getenv("ADDRESSES") then headers["X-Forwarded-For"] = "198.18." .. math.floor(i / 250) .. "." .. i % 250 end
      if os.getenv("BROWSER_HEADERS") then
        for name, value in pairs(browser) do headers[name] = value end
      end
      headers["Authorization"] = os.getenv("AUTHORIZATION")
      requests[i] = wrk.format(nil, nil, headers)
    end
  end
end

-- With CLIENTS set, each request is made anew, because wrk would take seconds to format so many ahead.
local clients = tonumber(os.getenv("CLIENTS") or "")
math.randomseed(os.time())

function request()
  if clients then return (requests[1]:gsub("client%-1", "client-" .. math.random(clients), 1)) end
  at = at % #requests + 1
  return requests[at]
end

function done(summary, latency)
  print(string.format("%d %.2f %.2f %.0f%%", summary.requests / summary.duration * 1e6,
    latency:percentile(50) / 1000, latency:percentile(99) / 1000, 100 * summary.errors.status / summary.requests))
end
