
-- The sliding window as a log. layout.lua describes how it is stored.
local function slidingWindow()
  local Log = {}

  local function offset(c, i)
    return i <= c.plain and 7 * i or 14 * i - 7 * c.plain
  end

  -- An entry's time, and the running sum before it. Offsets below c.stored are in the body, of which c.block has a
  -- piece, and the rest are in c.tail.
  local function entry(c, i)
    local plain = c.plain
    local at, bytes = i <= plain and 7 * i or 14 * i - 7 * plain, c.block
    if at >= c.stored then
      bytes, at = c.tail, at - c.stored
    elseif at >= c.blockAt and at - c.blockAt + (i < plain and 7 or 14) <= #bytes then
      at = at - c.blockAt
    else
      -- Lua hashes every byte of every string, so only a search that goes on reads more than a few entries.
      local from, size = at, END_SIZE + 14
      if #bytes > END_SIZE then from, size = max(0, at - 252), 756 end
      bytes = call('GETRANGE', c.key, format('%d', HEAD_SIZE + from), format('%d', HEAD_SIZE + from + size - 1))
      c.block, c.blockAt, at = bytes, from, at - from
    end
    if i < plain then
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
      c.tail, c.size, c.plain = c.tail .. repeated(pack('<I7', c.newest), times), c.size + times, c.plain + times
    else
      c.tail, c.size = c.tail .. pack('<I7I7', c.newest, c.total), c.size + 1
    end
    c.total, c.changed = (c.total + cost * times) % SUM_MODULUS, true
  end

  -- Drops the entries from i on.
  local function truncate(c, i)
    local at = offset(c, i)
    c.total = (c.total - costFrom(c, i)) % SUM_MODULUS
    c.tail, c.stored = sub(c.tail, 1, max(0, at - c.stored)), min(c.stored, at)
    c.size, c.plain = i, min(c.plain, i)
    if i == 0 then c.base = c.total end
    c.newest = i > c.first and entry(c, i - 1) or 0
  end

  local leases
  function Log.leases()
    leases = leases or defineLeases(Log, append)
    return leases
  end

  local ledger
  local function Ledger()
    ledger = ledger or defineLedger()
    return ledger
  end

  local function loadLog(c, head)
    local expires, newest, base, total, first, size, plain, room, leaseSize, blockSize, tailSize =
      unpack(HEADER, head)
    local tailAt = room > 0 and HEADER_SIZE + END_SIZE or HEADER_SIZE
    assert(expires < IMPOSSIBLE_TIME and first <= size and plain <= size and blockSize <= END_SIZE
      and #head >= tailAt + tailSize and 14 * size - 7 * plain - tailSize <= room)
    c.expires, c.newest, c.base, c.total, c.size, c.plain, c.room = expires, newest, base, total, size, plain, room
    c.block, c.tail = sub(head, HEADER_SIZE + 1, HEADER_SIZE + blockSize), sub(head, tailAt + 1, tailAt + tailSize)
    c.blockAt, c.stored = first <= plain and 7 * first or 14 * first - 7 * plain, 14 * size - 7 * plain - tailSize
    c.first, c.held, c.leases = first, 0, false
    if newest > now then
      local future = search(c, isLater, now)
      local cost = costFrom(c, future)
      truncate(c, future)
      append(c, now, cost, 1)
    end
    if leaseSize > 0 then
      Log.leases().load(c, call('GETRANGE', c.key, HEAD_SIZE + room, HEAD_SIZE + room + leaseSize - 1), max(0, newest - now))
    end
    local horizon = now - c.rule.retention
    c.first = c.newest <= horizon and c.size or search(c, isLater, horizon)
  end

  function Log.available(c, limit)
    local from = limit.window == c.rule.retention and c.first or search(c, isLater, now - limit.window)
    return limit.count - c.held - (c.plain == c.size and c.size - from or costFrom(c, from))
  end

  function Log.wait(c, limit, cost)
    local mayStay = limit.count - c.held - cost
    if mayStay < 0 then
      return max(c.heldUntil, now) + limit.window - now
    end
    local leaves = (c.plain == c.size and c.size - mayStay or search(c, holdsAtMost, mayStay)) - 1
    return entry(c, leaves) + limit.window - now
  end

  function Log.charge(c, cost, times)
    local slice = c.rule.retention / SLICES
    if c.size - c.first >= MAX_ENTRIES and floor(now / slice) == floor(c.newest / slice) then
      cost, times = cost * times + costFrom(c, c.size - 1), 1
      truncate(c, c.size - 1)
    end
    append(c, now, cost, times)
  end

  function Log.refund(c, cost)
    local gone = search(c, holdsAtMost, cost)
    local rest = cost - costFrom(c, gone)
    truncate(c, gone)
    if gone > c.first then
      c.total = (c.total - rest) % SUM_MODULUS
    end
  end

  -- The stored bytes of the entries from i on.
  local function bytesFrom(c, i)
    local from = offset(c, i)
    local bytes = sub(c.tail, max(0, from - c.stored) + 1)
    if from >= c.stored then return bytes end
    return call('GETRANGE', c.key, format('%d', HEAD_SIZE + from), format('%d', HEAD_SIZE + c.stored - 1)) .. bytes
  end

  -- Takes the entries from i on out of the log, and returns their times and costs.
  local function detach(c, i)
    local bytes, at, times, costs, before = bytesFrom(c, i), 1, {}, {}, nil
    for n = 1, c.size - i do
      if i + n <= c.plain then
        times[n], at = unpack('<I7', bytes, at)
        costs[n] = 1
      else
        local sum
        times[n], sum, at = unpack('<I7I7', bytes, at)
        if before then costs[n - 1] = (sum - before) % SUM_MODULUS end
        before = sum
      end
    end
    if before then costs[#times] = (c.total - before) % SUM_MODULUS end
    truncate(c, i)
    return times, costs
  end

  -- Appends entries in time order, leaving out those without cost.
  local function attach(c, times, costs)
    local pieces = {c.tail}
    for n = 1, #times do
      if costs[n] > 0 then
        c.tail = ''
        append(c, times[n], costs[n], 1)
        pieces[#pieces + 1] = c.tail
      end
    end
    c.tail = table.concat(pieces)
  end

  function Log.load(c, head)
    head = head or readHead(c.key)
    if head:byte(HEADER_SIZE - 1) ~= LEDGER then return loadLog(c, head) end
    Ledger().load(c, head)
    if not c.rule.mayBeLedger then
      local times, costs = ledger.entries(c)
      c.algorithm, c.totals, c.changed = Log, false, true
      loadLog(c, NO_HEAD)
      attach(c, times, costs)
    end
  end

  -- Turns the log into a ledger if it has many entries from i on, and says whether it did.
  function Log.toLedger(c, i)
    if c.size - i <= LONG_LOG or c.size - c.first > MAX_CONVERTED or c.leases or not c.rule.mayBeLedger then return false end
    Ledger().create(c, detach(c, c.first))
    return true
  end

  function Log.backfill(c, added, addedCosts)
    local start = max(search(c, isLater, added[1]), c.size - MAX_REWRITTEN)
    local later, laterCosts = detach(c, start)
    local times, costs, a, l = {}, {}, 1, 1
    for n = 1, #added + #later do
      if l > #later or a <= #added and added[a] < later[l] then
        times[n], costs[n], a = added[a], added[a] > now - c.rule.retention and addedCosts[a] or 0, a + 1
      else
        times[n], costs[n], l = later[l], laterCosts[l], l + 1
      end
    end
    attach(c, times, costs)
  end

  function Log.lower(c, amount, from, to)
    if Log.toLedger(c, search(c, isLater, from - 1)) then return ledger.lower(c, amount, from, to) end
    local horizon = now - c.rule.retention
    local start = search(c, isLater, from - 1)
    if from <= horizon or start == c.size or entry(c, start) > to then return false end
    if c.plain == c.size then
      -- Releasing one of many slots is common, and moves bytes without reading each entry.
      local kept = min(start + amount, search(c, isLater, to))
      local bytes, count, newest = bytesFrom(c, kept), c.size - kept, c.newest
      truncate(c, start)
      c.tail, c.size, c.plain, c.total = c.tail .. bytes, start + count, start + count, (c.total + count) % SUM_MODULUS
      if count > 0 then c.newest = newest end
      return true
    end
    if c.size - start > MAX_REWRITTEN then return false end
    local times, costs = detach(c, start)
    for n = 1, #times do
      local taken = times[n] <= to and min(amount, costs[n]) or 0
      costs[n], amount = costs[n] - taken, amount - taken
    end
    attach(c, times, costs)
    return true
  end

  function Log.idleAt(c)
    local idleAt = c.first < c.size and c.newest + c.rule.retention or 0
    return c.leases and max(idleAt, c.heldUntil + c.rule.retention, c.leasesUntil) or idleAt
  end

  -- Short logs are always written anew, long ones when they run out of room or have dwindled.
  local function rewrite(c, records)
    local live = bytesFrom(c, c.first)
    local size, plain = c.size - c.first, max(0, c.plain - c.first)
    local base = (size == 0 and c.total or c.base + c.first) % SUM_MODULUS
    local bytes
    if #live <= 2 * END_SIZE then
      bytes = pack(HEADER, c.expires, c.newest, base, c.total, 0, size, plain, 0, #records, 0, #live) .. live
      if #records > 0 then bytes = bytes .. sub(FILLER .. FILLER, #live + 1) .. records end
    else
      -- Unused places are filled with any bytes at hand, which is much faster than making zeros.
      -- A log that turns over in large batches gets more room, or it would be rewritten every few calls.
      local spare = floor(#live / (c.first > 0 and #c.tail > 2 * END_SIZE and #live < 1e6 and 1 or 4))
      bytes = pack(HEADER, c.expires, c.newest, base, c.total, 0, size, plain, #live + spare, #records, END_SIZE, 0)
        .. sub(live, 1, 2 * END_SIZE) .. live .. sub(live, 1, spare) .. records
    end
    call('SET', c.key, bytes, 'PX', millisUntil(c.expires))
  end

  function Log.save(c, extend)
    local records = c.leases and leases.pack(c) or ''
    local first, stored, tail, room = c.first, c.stored, c.tail, c.room
    local from = offset(c, first)
    local spills = #tail > END_SIZE
    if from >= stored or spills and stored + #tail > room or room > 4 * (stored + #tail - from) then
      return rewrite(c, records)
    end
    if spills then
      call('SETRANGE', c.key, format('%d', HEAD_SIZE + stored), tail)
      tail = ''
    end
    local skip = from - c.blockAt
    local block = skip < 0 and '' or sub(c.block, skip + 1, skip + min(END_SIZE, stored - from))
    local header =
      pack(HEADER, c.expires, c.newest, c.base, c.total, first, c.size, c.plain, room, #records, #block, #tail)
    call('SETRANGE', c.key, '0', header .. block .. sub(FILLER, #block + 1) .. tail)
    if #records > 0 then call('SETRANGE', c.key, HEAD_SIZE + room, records) end
    if extend then call('PEXPIRE', c.key, millisUntil(c.expires)) end
  end

  return Log
end
