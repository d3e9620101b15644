-- Runs a batch of operations. ARGV[1] packs them, the other ARGV are the rules that they refer to, and KEYS has one
-- key for each of their charges. The reply is a flat list of integers. Batch.java is the other end of both formats.
local CONSUME, PEEK, FORCE, REFUND, UNDO, RENEW = 0, 1, 2, 3, 4, 5
local ALGORITHMS = {Log, Buckets, Periods}
local NEVER = -1

local rules = {}
for r = 2, #ARGV do
  local algorithm, limits, windows, at = unpack('<BI4I4', ARGV[r])
  local rule = {algorithm = ALGORITHMS[algorithm], limits = {}, windows = {}}
  for i = 1, limits do
    local count, window, burst
    count, window, burst, at = unpack('<I8I8I8', ARGV[r], at)
    rule.limits[i] = {count = count, window = window, burst = burst}
  end
  for i = 1, windows do rule.windows[i], at = unpack('<I8', ARGV[r], at) end
  rule.retention = rule.windows[windows]
  rules[r - 1] = rule
end

local reply, length = {now}, 1

-- Writes what has changed. A refusal writes only if a lengthened window needs the key for longer.
local function save(c)
  local algorithm = c.rule.algorithm
  local idleAt = algorithm.idleAt(c)
  if idleAt <= now then
    if c.changed then call('DEL', c.key) end
  elseif idleAt > c.expires or c.expires > idleAt + 1e6 and c.changed then
    -- A little more than is needed spares a busy key most of its PEXPIRE calls.
    c.expires = idleAt + min(floor(c.rule.retention / 8), 9e5)
    algorithm.save(c, ceil((c.expires - now) / 1000))
  elseif c.changed then
    algorithm.save(c)
  end
end

local function read(c, cost, refused)
  local algorithm, limits, ahead = c.rule.algorithm, c.rule.limits, c.now - now
  for i = 1, #limits do
    local limit = limits[i]
    local available = algorithm.available(c, limit)
    local more = available < 0 and 1 or available + 1
    if more > limit.burst then more = limit.burst end
    local reset, wait = available >= more and 0 or algorithm.wait(c, limit, more) + ahead, 0
    if refused and available < cost then
      wait = cost > limit.burst and NEVER or cost == more and reset or algorithm.wait(c, limit, cost) + ahead
    end
    reply[length + 1], reply[length + 2], reply[length + 3], length = available, reset, wait, length + 3
  end
end

local operations, at, keys = ARGV[1], 1, 0
local counters, costs = {}, {}
while at <= #operations do
  -- `asked` requests are alike, and the first `admitted` of them fit.
  local mode, charges, asked
  mode, charges, asked, at = unpack('<BI4I4', operations, at)
  local admitted = asked
  for i = 1, charges do
    local rule, cost
    rule, cost, at = unpack('<I4I4', operations, at)
    rule = rules[rule]
    local c = rule.algorithm.load(KEYS[keys + i], rule)
    counters[i], costs[i] = c, cost
    for l = 1, mode <= PEEK and #rule.limits or 0 do
      local available = rule.algorithm.available(c, rule.limits[l])
      if available < cost * admitted then
        admitted = available < cost and 0 or floor(available / cost)
      end
    end
  end
  keys = keys + charges

  if mode == RENEW then
    local c = counters[1]
    local id, granted = renew(c, unpack('<I8I8I8I8I8I8I8I8I8dI8I8', operations, at))
    at = at + 96
    reply[length + 1], reply[length + 2], reply[length + 3], length = id, granted, #c.leases, length + 3
    for _, lease in ipairs(c.leases) do
      reply[length + 1], reply[length + 2] = lease.holder, floor(lease.weight * 1e6 + 0.5)
      reply[length + 3], reply[length + 4], length = lease.demand, lease.use + lease.held, length + 4
    end
    read(c, costs[1], true)
    save(c)
  else
    local notAfter = math.huge
    if mode == UNDO then notAfter, at = unpack('<I8', operations, at) end
    reply[length + 1], length = admitted, length + 1
    for i = 1, charges do
      local c, cost = counters[i], costs[i]
      local algorithm = c.rule.algorithm
      if cost > 0 and admitted > 0 and (mode == CONSUME or mode == FORCE) then
        algorithm.charge(c, cost, admitted)
        c.changed = true
      elseif cost > 0 and mode >= REFUND and algorithm.idleAt(c) > c.now then
        algorithm.refund(c, cost, notAfter)
        c.changed = true
      end
      read(c, cost, admitted < asked)
      save(c)
    end
  end
end
return reply
