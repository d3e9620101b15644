
-- The sliding window of a long log whose charges get corrected. A log has running sums, so a correction would rewrite
-- all later entries. A ledger has each entry's own cost, which is changed in place, and a running total for each window.
--
--   header | for each window: its length, its oldest entry with a cost, and its total | entries from HEAD_SIZE on
--
-- The header is that of a log, with LEDGER as the size of its block, and 1 as the size of its leases so that the short
-- cuts for plain logs leave it alone. An entry's cost may be 0.
local function defineLedger()
  local Ledger = {}
  local TOTAL, ENTRY, ENTRY_SIZE = '<I6I4I7', '<I7I7', 14
  -- A search for the end of a wait stops after this many entries, so a client that is deep in debt may be told too early a time.
  local MAX_WALKED = 8192
  local MAX_COMPACTED = 65536

  local function bytesOf(c, from, to)
    if from >= to then return '' end
    return call('GETRANGE', c.key, format('%d', HEAD_SIZE + ENTRY_SIZE * from), format('%d', HEAD_SIZE + ENTRY_SIZE * to - 1))
  end

  -- An entry's time and cost. A walk from entry to entry reads ever larger blocks.
  local function entry(c, i)
    local count = #c.block / ENTRY_SIZE
    if i < c.blockAt or i >= c.blockAt + count then
      local size = (i == c.blockAt + count or i == c.blockAt - 1) and min(2 * count + 4, 1024) or 4
      c.blockAt = i == c.blockAt - 1 and max(0, i + 1 - size) or i
      c.block = bytesOf(c, c.blockAt, min(c.size, c.blockAt + size))
    end
    return unpack(ENTRY, c.block, ENTRY_SIZE * (i - c.blockAt) + 1)
  end

  local function write(c, i, bytes)
    call('SETRANGE', c.key, format('%d', HEAD_SIZE + ENTRY_SIZE * i), bytes)
    c.block, c.changed = '', true
  end

  local function firstAfter(c, time, low)
    if c.newest <= time then return c.size end
    local high = c.size
    
    while low < high do
      local middle = floor((low + high) / 2)
      if entry(c, middle) > time then high = middle else low = middle + 1 end
    end
    return low
  end

  -- Notes in each window's total that the cost of entry i has changed.
  local function count(c, i, time, change)
    for window, total in pairs(c.totals) do
      if time > now - window then total.used, total.first = total.used + change, min(total.first, i) end
    end
  end

  local function advance(c, total, horizon)
    local from = total.first
    if c.newest <= horizon then total.used = 0 end
    if total.used == 0 then total.first = c.size end
    while total.first < c.size do
      local time, cost = entry(c, total.first)
      if time > horizon and cost > 0 then break end
      total.first, total.used = total.first + 1, total.used - cost
    end
    c.changed = c.changed or total.first - from > 32
  end

  -- Makes the key a ledger of these entries, which are in time order. The header is written when the counter is saved.
  function Ledger.create(c, times, costs)
    local entries, used = {}, 0
    for n = 1, #times do entries[n], used = pack(ENTRY, times[n], costs[n]), used + costs[n] end
    call('SET', c.key, repeated(FILLER, 3):sub(1, HEAD_SIZE) .. table.concat(entries), 'PX', millisUntil(max(c.expires, now + GRACE)))
    c.algorithm, c.size, c.newest, c.emptied, c.totals = Ledger, #times, times[#times] or 0, 0, {}
    c.block, c.blockAt, c.changed, c.grew = '', 0, true, false
    for _, window in ipairs(c.rule.windows) do
      c.totals[window] = {first = 0, used = used}
      advance(c, c.totals[window], now - window)
    end
  end

  -- The times and costs of the entries that still count.
  function Ledger.entries(c)
    local times, costs = {}, {}
    for i = c.totals[c.rule.retention].first, c.size - 1 do
      local time, cost = entry(c, i)
      if cost > 0 then times[#times + 1], costs[#costs + 1] = time, cost end
    end
    return times, costs
  end

  function Ledger.load(c, head)
    local expires, newest, _, _, emptied, size, _, _, _, _, windows, at = unpack(HEADER, head)
    assert(expires < IMPOSSIBLE_TIME and windows > 0)
    c.algorithm, c.expires, c.newest, c.size, c.emptied, c.totals = Ledger, expires, newest, size, emptied, {}
    c.block, c.blockAt, c.grew = '', 0, false
    local stored = {}
    for w = 1, windows do
      stored[w] = {}
      stored[w].window, stored[w].first, stored[w].used, at = unpack(TOTAL, head, at)
    end
    if newest > now then
      local future, entries = firstAfter(c, now, 0), {}
      for i = future, size - 1 do entries[i - future + 1] = pack(ENTRY, now, (select(2, entry(c, i)))) end
      write(c, future, table.concat(entries))
      c.newest = now
    end
    -- A window that an edit has added starts from the total of the next longer one, or else of the longest.
    local w = 1
    for _, window in ipairs(c.rule.windows) do
      while w < windows and stored[w].window < window do w = w + 1 end
      c.totals[window] = {first = stored[w].first, used = stored[w].used}
      advance(c, c.totals[window], now - window)
    end
  end

  function Ledger.available(c, limit)
    return limit.count - c.totals[limit.window].used
  end

  function Ledger.wait(c, limit, cost)
    local total = c.totals[limit.window]
    local excess, time = total.used - (limit.count - cost), c.newest
    for i = total.first, min(c.size, total.first + MAX_WALKED) - 1 do
      local leaves
      time, leaves = entry(c, i)
      excess = excess - leaves
      if excess <= 0 then break end
    end
    return time + limit.window - now
  end

  local function change(c, i, amount)
    local time, cost = entry(c, i)
    write(c, i, pack(ENTRY, time, cost + amount))
    count(c, i, time, amount)
    if cost + amount == 0 then c.emptied = c.emptied + 1 end
  end

  -- In a ledger of very many entries, the charges of each small slice of the window share one, as they do in a log.
  local function endOfSlice(c, time)
    local slice = c.size >= MAX_ENTRIES and ceil(c.rule.retention / SLICES) or 1
    return time - fmod(time, slice) + slice - 1
  end

  function Ledger.charge(c, cost, times)
    local i, before = c.size, 0
    if i > 0 and endOfSlice(c, c.newest) >= now then
      local time
      i = i - 1
      time, before = entry(c, i)
      count(c, i, time, -before)
    end
    write(c, i, pack(ENTRY, now, before + cost * times))
    count(c, i, now, before + cost * times)
    c.grew, c.size, c.newest = i == c.size, i + 1, now
  end

  function Ledger.refund(c, cost)
    for i = c.size - 1, c.totals[c.rule.retention].first, -1 do
      local time, own = entry(c, i)
      if own > cost then
        c.newest = time
        return change(c, i, -cost)
      end
      count(c, i, time, -own)
      cost, c.size = cost - own, i
    end
  end

  -- Moves the later entries as bytes, without reading each of them.
  function Ledger.backfill(c, times, costs)
    local start = firstAfter(c, times[1], 0)
    local later, places, place = bytesOf(c, start, c.size), {}, start
    c.block, c.blockAt = later, start
    for n = 1, #times do
      place = firstAfter(c, times[n], place)
      places[n] = place
    end
    local pieces, copied = {}, start
    for n = 1, #times do
      local i = places[n] + n - 1
      pieces[n] = sub(later, ENTRY_SIZE * (copied - start) + 1, ENTRY_SIZE * (places[n] - start)) .. pack(ENTRY, times[n], costs[n])
      copied = places[n]
      for _, total in pairs(c.totals) do
        if i <= total.first then total.first = total.first + 1 end
      end
      count(c, i, times[n], costs[n])
    end
    write(c, start, table.concat(pieces) .. sub(later, ENTRY_SIZE * (copied - start) + 1))
    c.size, c.newest = c.size + #times, max(c.newest, times[#times])
  end

  function Ledger.lower(c, amount, from, to)
    to = min(to, now)
    if from <= now - c.rule.retention then return false end
    local i, owed = firstAfter(c, from - 1, 0), amount
    while owed > 0 and i < c.size do
      local time, cost = entry(c, i)
      if time > endOfSlice(c, to) then break end
      if cost > 0 then change(c, i, -min(owed, cost)) end
      i, owed = i + 1, owed - min(owed, cost)
    end
    return owed < amount
  end

  function Ledger.idleAt(c)
    return c.totals[c.rule.retention].used > 0 and c.newest + c.rule.retention or 0
  end

  -- Once half of the entries have expired or been emptied, they are dropped.
  function Ledger.save(c, extend)
    local horizon, gone, live = now - c.rule.retention, 0, nil
    if c.emptied > LONG_LOG + c.size / 2 and c.size <= MAX_COMPACTED then
      Ledger.create(c, Ledger.entries(c))
    elseif c.grew and c.size % 16 == 0 and entry(c, c.size / 2) <= horizon then
      gone = firstAfter(c, horizon, c.size / 2)
      live = bytesOf(c, gone, c.size)
    end
    local head = pack(HEADER, c.expires, c.newest, 0, 0, max(0, c.emptied - gone), c.size - gone, 0, 0, 1, LEDGER, #c.rule.windows)
    for _, window in ipairs(c.rule.windows) do
      head = head .. pack(TOTAL, window, c.totals[window].first - gone, c.totals[window].used)
    end
    if live then
      call('SET', c.key, sub(head .. FILLER .. FILLER, 1, HEAD_SIZE) .. live, 'PX', millisUntil(c.expires))
    else
      call('SETRANGE', c.key, '0', head)
      if extend then call('PEXPIRE', c.key, millisUntil(c.expires)) end
    end
  end

  return Ledger
end
