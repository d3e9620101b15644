-- Runs a batch of operations. ARGV[1] packs them, the other ARGV are the rules that they refer to, and KEYS has one
-- key for each of their charges. The reply is a flat list of integers: the time, each step's answer, the numbers of
-- the steps that met a damaged value and so have no answer, and how many those are. Batch.java is the other end of both formats.
local CONSUME, PEEK, FORCE, REFUND, SETTLE, RENEW, BACKFILL = 0, 1, 2, 3, 4, 5, 6
-- One of these may be added to the operation's number, when Redis is short of memory.
local NO_NEW_COUNTERS, NO_GROWTH = 8, 16
-- This is added if some of the step's charges are held. Each charge then has a second key, which marks its hold as open.
local HELD = 32
-- These are added to a rule's algorithm: its charges get corrected, or its log must not become a ledger.
local CORRECTED, ALWAYS_A_LOG = 4, 8
local NEVER = -1
local ALGORITHMS = {slidingWindow, tokenBucket, fixedWindow}

local algorithms, rules = {}, {}
for r = 2, #ARGV do
  local algorithm, limits, windows, at = unpack('<BI4I4', ARGV[r])
  local rule = {kind = algorithm % CORRECTED, limits = {}, windows = {}, corrected = algorithm % ALWAYS_A_LOG >= CORRECTED}
  rule.mayBeLedger = algorithm < ALWAYS_A_LOG and windows <= MAX_LEDGER_WINDOWS
  for i = 1, limits do
    local count, window, burst
    count, window, burst, at = unpack('<I8I8I8', ARGV[r], at)
    rule.limits[i] = {count = count, window = window, burst = burst}
  end
  for i = 1, windows do rule.windows[i], at = unpack('<I8', ARGV[r], at) end
  -- Lua knows no time zones, so under `resets` the node sends each window's periods around the present. If its idea of
  -- the present is too far out, nothing runs, and it asks again with the time that it is told.
  for i = 1, at <= #ARGV[r] and windows or 0 do
    local periods, sent = {}, nil
    sent, at = unpack('<B', ARGV[r], at)
    for p = 1, sent do
      periods[p] = {}
      periods[p].start, periods[p].ends, periods[p].ordinal, at = unpack('<I8I8I8', ARGV[r], at)
    end
    if sent > 0 and (now < periods[1].start or now >= periods[3].ends) then return {-now} end
    rule.periods = rule.periods or {}
    rule.periods[rule.windows[i]] = sent > 0 and periods
  end
  rule.retention = rule.windows[windows]
  rule.simple = algorithm % ALWAYS_A_LOG == 1 and limits == 1 and rule.limits[1].window == rule.retention
  rules[r - 1] = rule
end

local reply, length = {now}, 1

-- Writes what has changed. A refusal writes only if a lengthened window needs the key for longer.
local function save(c)
  local algorithm = c.algorithm
  local idleAt = algorithm.idleAt(c)
  if idleAt <= now then
    if c.changed then call('DEL', c.key) end
  elseif idleAt > c.expires or c.expires > idleAt + 1e6 and c.changed then
    c.expires = idleAt + GRACE
    algorithm.save(c, true)
  elseif c.changed then
    algorithm.save(c)
  end
end

-- A limit is never asked for more room than it can hold, unless the cost itself is more.
local function requiredOf(c, limit)
  return c.required <= c.cost and c.required or min(c.required, max(limit.burst, c.cost, 1))
end

local function read(c, refused)
  local algorithm, limits = c.algorithm, c.rule.limits
  for i = 1, #limits do
    local limit = limits[i]
    local available = algorithm.available(c, limit)
    local more = available < 0 and 1 or available + 1
    if more > limit.burst then more = limit.burst end
    local reset, wait = available >= more and 0 or algorithm.wait(c, limit, more), 0
    local room = refused and requiredOf(c, limit)
    if room and available < room then
      wait = room > limit.burst and NEVER or room == more and reset or algorithm.wait(c, limit, room)
    end
    reply[length + 1], reply[length + 2], reply[length + 3], length = available, reset, wait, length + 3
  end
end

local operations, at, keys = ARGV[1], 1, 0
local counters = {}

-- Loads a step's counters, and returns how many of its `asked` requests, which are alike, fit them all.
local function loadAll(mode, charges, asked, head)
  for i = 1, charges do
    local rule, cost, required
    rule, cost, required, at = unpack('<I4I4I4', operations, at)
    rule = rules[rule]
    if not rule.algorithm then
      algorithms[rule.kind] = algorithms[rule.kind] or ALGORITHMS[rule.kind]()
      rule.algorithm = algorithms[rule.kind]
    end
    -- One step's tables serve the next, since making and collecting them would cost more than the decision.
    local c = counters[i] or {}
    counters[i], c.cost, c.required, c.key, c.rule, c.changed = c, cost, required, KEYS[keys + i], rule, false
    c.algorithm, c.marker, c.totals = rule.algorithm, false, false
    c.algorithm.load(c, head)
    for l = 1, mode <= PEEK and #rule.limits or 0 do
      local spare = c.algorithm.available(c, rule.limits[l]) - requiredOf(c, rule.limits[l])
      if spare < cost * (asked - 1) or spare < 0 then
        asked = spare < 0 and 0 or floor(spare / cost) + 1
      end
    end
  end
  return asked
end

local function renew(c)
  local id, granted = c.algorithm.leases().renew(c, unpack('<I8I8I8I8I8I8I8I8I8dI8I8', operations, at))
  reply[length + 1], reply[length + 2], reply[length + 3], length = id, granted, #c.leases, length + 3
  for _, lease in ipairs(c.leases) do
    reply[length + 1], reply[length + 2] = lease.holder, floor(lease.weight * 1e6 + 0.5)
    reply[length + 3], reply[length + 4], length = lease.demand, lease.use + lease.held, length + 4
  end
  read(c, true)
  save(c)
end

-- A marker holds the time of its charge. It is empty if the hold was given up before the charge arrived.
local function loadMarkers(charges)
  local arrived = false
  for i = 1, charges do
    local c = counters[i]
    c.holdMillis, at = unpack('<I4', operations, at)
    c.marker = c.holdMillis > 0 and KEYS[keys + charges + i]
    c.marked = c.marker and call('GET', c.marker)
    arrived = arrived or c.marked
  end
  return arrived
end

local function settle(c)
  local earlier = {cost = c.cost, used = {}}
  local cost, from, to
  cost, from, to, at = unpack('<I8I8I8', operations, at)
  for i = 1, #c.rule.limits do earlier.used[i], at = unpack('<I8', operations, at) end
  local change, open = cost - c.cost, true
  if c.marker then
    local charged = tonumber(c.marked)
    if from == 0 then
      -- The node never heard whether the charge was made, so it may still be on its way.
      call('SET', c.marker, '', 'PX', min(c.holdMillis, 60000))
    elseif charged then
      call('DEL', c.marker)
    end
    open, from, to = charged, charged, charged
  end
  local changed = open and change > 0
  if changed then
    c.algorithm.charge(c, change, 1)
  elseif open and change < 0 and c.algorithm.idleAt(c) > now then
    changed = c.algorithm.lower(c, -change, from, to, earlier)
  end
  local settled = changed or c.marker and open and change == 0
  reply[length + 1], length, c.changed = settled and 1 or 0, length + 1, c.changed or changed
  save(c)
end

local function backfill(c, marker)
  local times, costs, count = {}, {}, nil
  count, at = unpack('<I4', operations, at)
  for n = 1, count do
    times[n], costs[n], at = unpack('<I8I8', operations, at)
    times[n] = now - times[n]
  end
  if call('SET', marker, '', 'NX', 'PX', millisUntil(now + min(c.rule.retention, 3600e6))) then
    c.algorithm.backfill(c, times, costs)
    c.changed = true
  end
  save(c)
end

-- The position of the first charge that would need more memory than the call may take, if there is one.
local function withoutRoom(room, charges)
  for i = 1, charges do
    local c = counters[i]
    local isLong = c.totals or c.rule.kind == 1 and c.room > 0
    local grows = c.cost > 0 and isLong or c.marker
    if c.cost > 0 and c.expires == 0 or room == NO_GROWTH and grows then return i end
  end
end

local function decide(mode, room, charges, asked, admitted)
  local charging = admitted > 0 and (mode == CONSUME or mode == FORCE)
  local full = charging and room >= NO_NEW_COUNTERS and withoutRoom(room, charges)
  if full then
    reply[length + 1], length = -full, length + 1
    return
  end
  reply[length + 1], length = admitted, length + 1
  for i = 1, charges do
    local c = counters[i]
    if charging and c.algorithm.toLedger and (c.marker or c.rule.corrected) then c.algorithm.toLedger(c, c.first) end
    if charging and c.marker then call('SET', c.marker, format('%d', now), 'PX', c.holdMillis) end
    local algorithm, cost = c.algorithm, c.cost
    reply[length + 1], length = charging and cost > 0 and c.expires == 0 and 1 or 0, length + 1
    if charging and cost > 0 then
      algorithm.charge(c, cost, admitted)
      c.changed = true
    elseif cost > 0 and mode == REFUND and algorithm.idleAt(c) > now then
      algorithm.refund(c, cost)
      c.changed = true
    end
    read(c, admitted < asked)
    save(c)
  end
end

local step, nextAt, nextKeys, answered = 0, 1, 0, 1

local function runSteps()
  while nextAt <= #operations do
    local mode, charges, asked, size, rule, cost, required = unpack('<BI4I4I4I4I4I4', operations, nextAt)
    local held, room, head, available, reset = mode >= HELD, mode % HELD - mode % 8, nil, nil, nil
    mode = mode % 8
    step, at, keys, answered = step + 1, nextAt + 13, nextKeys, length
    nextAt, nextKeys = at + size, keys + ((held or mode == BACKFILL) and 2 * charges or charges)
    if mode == CONSUME and charges == 1 and cost == 1 and required == 1 and rules[rule].simple and room == 0 and not held then
      head = readHead(KEYS[keys + 1])
      available, reset = admitSteadily(KEYS[keys + 1], head, rules[rule].limits[1], asked)
    end
    if available then
      reply[length + 1], reply[length + 2] = asked, head == NO_HEAD and 1 or 0
      reply[length + 3], reply[length + 4], reply[length + 5], length = available, reset, 0, length + 5
    else
      local admitted = loadAll(mode, charges, asked, head)
      -- A held charge that arrives a second time is not made again.
      if held and loadMarkers(charges) and mode ~= SETTLE then mode, admitted = PEEK, asked end
      if mode == RENEW then
        renew(counters[1])
      elseif mode == SETTLE then
        settle(counters[1])
      elseif mode == BACKFILL then
        backfill(counters[1], KEYS[keys + 2])
      else
        decide(mode, room, charges, asked, admitted)
      end
    end
  end
end

-- A value that cannot be read fails only its own step. Redis raises its own errors as tables, and those concern the
-- whole call, unless the key has the wrong type.
local damaged = {}
while true do
  local finished, problem = xpcall(runSteps, function(raised) return raised end)
  if finished then break end
  if type(problem) == 'table' and not problem.err:find('WRONGTYPE') then return problem end
  for i = answered + 1, length do reply[i] = nil end
  damaged[#damaged + 1], length = step, answered
end
for i = 1, #damaged do reply[length + i] = damaged[i] end
reply[length + #damaged + 1] = #damaged
return reply
