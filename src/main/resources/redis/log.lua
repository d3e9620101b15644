-- The sliding window: one string, a header and then the entries, oldest first, with room to append in place.
-- The first `plain` entries cost 1 and are just a time. Later ones also hold the running sum of the costs before them.
-- Leases follow the room.
local Log = {}
local HEADER, HEADER_SIZE = '<I7I7I7I7I4I4I4I4I4', 48
local HEAD_SIZE, BLOCK_SIZE = 160, 112
local SUM_MODULUS = 2 ^ 52

local function offset(c, i)
  return i <= c.plain and 7 * i or 14 * i - 7 * c.plain
end

-- An entry's time, and the running sum before it.
local function entry(c, i)
  local at, bytes = offset(c, i), c.head
  if at >= c.stored then
    bytes, at = c.tail, at - c.stored
  elseif #bytes < HEAD_SIZE or HEADER_SIZE + at + 14 <= HEAD_SIZE then
    at = HEADER_SIZE + at
  else
    if at < c.blockAt or at > c.blockAt + BLOCK_SIZE - 14 then
      c.blockAt = max(0, at - 14)
      c.block = call('GETRANGE', c.key, HEADER_SIZE + c.blockAt, HEADER_SIZE + c.blockAt + BLOCK_SIZE - 1)
    end
    bytes, at = c.block, at - c.blockAt
  end
  if i < c.plain then
    return unpack('<I7', bytes, at + 1), c.base + i
  end
  return unpack('<I7I7', bytes, at + 1)
end

local function costFrom(c, i)
  if i >= c.size then return 0 end
  if i < c.plain then return (c.total - c.base - i) % SUM_MODULUS end
  local _, before = entry(c, i)
  return (c.total - before) % SUM_MODULUS
end

local function isLater(c, i, time) return entry(c, i) > time end
local function holdsAtMost(c, i, cost) return costFrom(c, i) <= cost end

-- The oldest entry that passes a test, galloping from the old end, where a busy log's answer lies.
local function search(c, test, bound)
  local low, high, step = c.first, c.first, 1
  while high < c.size and not test(c, high, bound) do
    low, high, step = high + 1, high + step, step * 2
  end
  if high > c.size then high = c.size end
  while low < high do
    local middle = floor((low + high) / 2)
    if test(c, middle, bound) then high = middle else low = middle + 1 end
  end
  return low
end

local function append(c, time, cost, times)
  if time > c.newest then c.newest = time end
  if cost == 1 and c.plain == c.size then
    local bytes = pack('<I7', c.newest)
    c.tail, c.size, c.plain = c.tail .. (times == 1 and bytes or bytes:rep(times)), c.size + times, c.plain + times
  else
    c.tail, c.size = c.tail .. pack('<I7I7', c.newest, c.total), c.size + 1
  end
  c.total, c.changed = (c.total + cost * times) % SUM_MODULUS, true
end

-- Drops the entries from i on.
local function truncate(c, i)
  local at = offset(c, i)
  c.total = (c.total - costFrom(c, i)) % SUM_MODULUS
  c.tail, c.stored = c.tail:sub(1, max(0, at - c.stored)), min(c.stored, at)
  c.size, c.plain = i, min(c.plain, i)
  c.newest = i > c.first and entry(c, i - 1) or 0
end

local loadLeases, packLeases

function Log.load(key, rule)
  local head = call('GETRANGE', key, '0', '159')
  local expires, newest, base, total, first, size, plain, room, leaseBytes = 0, 0, 0, 0, 0, 0, 0, 0, 0
  if #head > 0 then
    expires, newest, base, total, first, size, plain, room, leaseBytes = unpack(HEADER, head)
  end
  local c = {
    key = key, rule = rule, head = head, tail = '', blockAt = -BLOCK_SIZE, held = 0, changed = false,
    now = newest > now and newest or now, expires = expires, newest = newest, base = base, total = total,
    first = first, size = size, plain = plain, room = room, stored = size <= plain and 7 * size or 14 * size - 7 * plain
  }
  if leaseBytes > 0 then
    loadLeases(c, call('GETRANGE', key, HEADER_SIZE + room, HEADER_SIZE + room + leaseBytes - 1))
  end
  local horizon = c.now - rule.retention
  c.first = c.newest <= horizon and c.size or search(c, isLater, horizon)
  return c
end

function Log.available(c, limit)
  local from = limit.window == c.rule.retention and c.first or search(c, isLater, c.now - limit.window)
  return limit.count - c.held - costFrom(c, from)
end

function Log.wait(c, limit, cost)
  local mayStay = limit.count - c.held - cost
  if mayStay < 0 then
    return max(c.heldUntil, c.now) + limit.window - c.now
  end
  local stays = c.plain == c.size and c.size - mayStay or search(c, holdsAtMost, mayStay)
  return entry(c, stays - 1) + limit.window - c.now
end

function Log.charge(c, cost, times)
  append(c, c.now, cost, times)
end

function Log.refund(c, cost, notAfter)
  local later, split = {}, notAfter >= c.newest and c.size or search(c, isLater, notAfter)
  for i = split, c.size - 1 do
    later[#later + 1] = {time = entry(c, i), cost = costFrom(c, i) - costFrom(c, i + 1)}
  end
  truncate(c, split)
  local gone = search(c, holdsAtMost, cost)
  local rest = cost - costFrom(c, gone)
  truncate(c, gone)
  if gone > c.first then
    c.total = (c.total - rest) % SUM_MODULUS
  end
  for _, kept in ipairs(later) do
    append(c, kept.time, kept.cost, 1)
  end
end

function Log.idleAt(c)
  local idleAt = c.first < c.size and c.newest + c.rule.retention or 0
  return c.leases and max(idleAt, c.heldUntil + c.rule.retention, c.leasesUntil) or idleAt
end

function Log.save(c, ttl)
  local leases = c.leases and packLeases(c) or ''
  local from, to = offset(c, c.first), c.stored + #c.tail
  if #c.head == HEAD_SIZE and to <= c.room and c.room <= 4 * (to - from) + HEAD_SIZE then
    if #c.tail > 0 then call('SETRANGE', c.key, HEADER_SIZE + c.stored, c.tail) end
    if #leases > 0 then call('SETRANGE', c.key, HEADER_SIZE + c.room, leases) end
    call('SETRANGE', c.key, '0', pack(HEADER, c.expires, c.newest, c.base, c.total, c.first, c.size, c.plain, c.room, #leases))
    if ttl then call('PEXPIRE', c.key, ttl) end
    return
  end
  -- Short logs are always rewritten, long ones when they run out of room or have dwindled.
  local live = c.tail:sub(max(0, from - c.stored) + 1)
  if from < c.stored then
    local first, last = HEADER_SIZE + from, HEADER_SIZE + c.stored - 1
    live = (last < #c.head and c.head:sub(first + 1, last + 1) or call('GETRANGE', c.key, first, last)) .. live
  end
  local spare = HEADER_SIZE + #live < HEAD_SIZE and 0 or floor(#live / 4) + 14
  local plain = max(0, c.plain - c.first)
  local base = (#live == 0 and c.total or c.base + c.first) % SUM_MODULUS
  local header = pack(HEADER, c.expires, c.newest, base, c.total, 0, c.size - c.first, plain, #live + spare, #leases)
  call('SET', c.key, header .. live .. ('\0'):rep(spare) .. leases, 'PX', ttl or ceil((c.expires - now) / 1000))
end
