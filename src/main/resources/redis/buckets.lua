-- The token bucket: the expiry, the time of the latest charge, then for each limit that the counter has met, that limit
-- and what its bucket lacks of being full, as tokens + fraction / window.
local function tokenBucket()
  local Buckets = {}
  local BUCKET, BUCKET_SIZE = '<I4I6I4I7I6', 27
  local CENTURY, MAX_TOKENS, MAX_OTHERS = 36500 * 86400e6, 1e15, 8

  -- The quotient and remainder of (a * b + c) / d, where the product may be too large for a double.
  local function divide(a, b, c, d)
    if a * b + c < 2 ^ 53 then
      local rest = fmod(a * b + c, d)
      return (a * b + c - rest) / d, rest
    end
    local rest, step = fmod(c, d), fmod(a, d)
    local quotient, steps = (c - rest) / d, (a - step) / d
    while b > 0 do
      if b % 2 == 1 then
        quotient, rest = quotient + steps, rest + step
        if rest >= d then quotient, rest = quotient + 1, rest - d end
      end
      b, steps, step = floor(b / 2), steps * 2, step * 2
      if step >= d then steps, step = steps + 1, step - d end
    end
    return quotient, rest
  end

  local function bucket(limit, tokens, fraction)
    return {count = limit.count, window = limit.window, burst = limit.burst, tokens = tokens, fraction = fraction}
  end

  local function isFor(b, limit)
    return b.count == limit.count and b.window == limit.window and b.burst == limit.burst
  end

  local function lack(b)
    return b.fraction > 0 and b.tokens + 1 or b.tokens
  end

  local function after(b, micros)
    local refilled, surplus = divide(micros, b.count, b.window - b.fraction, b.window)
    local lacks = b.tokens + 1 - refilled
    if lacks <= 0 then return bucket(b, 0, 0) end
    return surplus == 0 and bucket(b, lacks, 0) or bucket(b, lacks - 1, b.window - surplus)
  end

  local function microsUntil(b, lacks)
    if b.tokens < lacks or b.count == 0 then return 0 end
    return min(CENTURY, (divide(b.tokens - lacks, b.window, b.fraction + b.count - 1, b.count)))
  end

  local function plus(b, cost)
    return b.tokens + cost < 0 and bucket(b, 0, 0) or bucket(b, min(b.tokens + cost, MAX_TOKENS), b.fraction)
  end

  -- The limit's bucket as it stands now. A limit that is new starts from the bucket with the nearest window.
  local function current(c, limit)
    local nearest
    for _, b in ipairs(c.buckets) do
      if isFor(b, limit) then return after(b, now - c.at) end
      if not nearest or math.abs(b.window - limit.window) < math.abs(nearest.window - limit.window) then nearest = b end
    end
    local lacks = nearest and min(lack(nearest), limit.burst + max(0, lack(nearest) - nearest.burst)) or 0
    return after(bucket(limit, lacks, 0), now - c.at)
  end

  function Buckets.idleAt(c)
    local life = c.rule.retention
    for _, b in ipairs(c.buckets) do life = max(life, microsUntil(b, 0)) end
    return #c.buckets > 0 and c.at + life or 0
  end

  function Buckets.load(c)
    c.expires, c.at, c.buckets = 0, now, {}
    local bytes = call('GET', c.key)
    if bytes then
      c.expires, c.at = unpack('<I7I7', bytes)
      assert(c.expires < IMPOSSIBLE_TIME)
      if c.at > now then c.at, c.changed = now, true end
      for at = 15, #bytes, BUCKET_SIZE do
        local count, window, burst, tokens, fraction = unpack(BUCKET, bytes, at)
        assert(fraction < window and tokens <= MAX_TOKENS)
        c.buckets[#c.buckets + 1] = bucket({count = count, window = window, burst = burst}, tokens, fraction)
      end
      if now >= c.at + c.rule.retention and now >= Buckets.idleAt(c) then c.buckets = {} end
    end
  end

  function Buckets.available(c, limit)
    return limit.count == 0 and 0 or limit.burst - lack(current(c, limit))
  end

  function Buckets.wait(c, limit, cost)
    return min(microsUntil(current(c, limit), limit.burst - cost), Buckets.idleAt(c) - now)
  end

  -- `costOf` gives the cost for a limit, and for its number if it is one of the request's.
  local function addToBuckets(c, costOf)
    local limits, buckets = c.rule.limits, {}
    for i, limit in ipairs(limits) do buckets[i] = plus(current(c, limit), costOf(limit, i)) end
    for _, b in ipairs(c.buckets) do
      local keep = #buckets < #limits + MAX_OTHERS
      for _, limit in ipairs(limits) do keep = keep and not isFor(b, limit) end
      if keep then
        -- A bucket that did not judge the request can be emptied, but not put in debt.
        b = after(b, now - c.at)
        local cost = costOf(b)
        if cost <= 0 or b.tokens + cost < b.burst then
          b = plus(b, cost)
        elseif b.tokens < b.burst then
          b = bucket(b, b.burst, 0)
        end
        buckets[#buckets + 1] = b
      end
    end
    c.at, c.buckets = now, buckets
  end

  function Buckets.charge(c, cost, times)
    addToBuckets(c, function() return cost * times end)
  end

  function Buckets.refund(c, cost)
    Buckets.charge(c, -cost, 1)
  end

  -- A bucket gives back no more than it would still lack if nothing had been charged since.
  function Buckets.lower(c, amount, from, _, earlier)
    addToBuckets(c, function(limit, i)
      return -min(amount, lack(after(bucket(limit, i and earlier.used[i] or earlier.cost, 0), max(0, now - from))))
    end)
    return true
  end

  -- Each bucket takes what it would still lack of these charges alone. That can empty it, but not put it in debt.
  function Buckets.backfill(c, times, costs)
    addToBuckets(c, function(limit)
      local b, at = bucket(limit, 0, 0), times[1]
      for n = 1, #times do b, at = plus(after(b, times[n] - at), costs[n]), times[n] end
      return min(lack(after(b, now - at)), max(0, limit.burst - lack(current(c, limit))))
    end)
  end

  function Buckets.save(c)
    local bytes = pack('<I7I7', c.expires, c.at)
    for _, b in ipairs(c.buckets) do bytes = bytes .. pack(BUCKET, b.count, b.window, b.burst, b.tokens, b.fraction) end
    call('SET', c.key, bytes, 'PX', millisUntil(c.expires))
  end

  return Buckets
end
