-- Leases on a sliding window: one record for each holder. Tokens that are held count in every window. They enter the
-- log when the holder reports them spent, or else all together at the lease's end, so never before they were spent.
-- A record outlives its lease for a while, to show the other holders its weight, demand and use.
local function defineLeases(Log, append)
  local Leases = {}
  local LEASE, LEASE_SIZE = '<I6I6I6I7I7I7I4fdd', 63

  local function tally(c)
    c.held, c.heldUntil, c.leasesUntil = 0, 0, 0
    for _, lease in ipairs(c.leases) do
      c.held, c.leasesUntil = c.held + lease.held, max(c.leasesUntil, lease.shownUntil)
      c.heldUntil = max(c.heldUntil, lease.held > 0 and lease.ends or 0)
    end
  end

  function Leases.load(c, bytes, steppedBack)
    c.leases = {}
    for at = 1, #bytes, LEASE_SIZE do
      local holder, id, sequence, ends, shownUntil, spent, held, weight, demand, use = unpack(LEASE, bytes, at)
      ends, shownUntil = ends - steppedBack, shownUntil - steppedBack
      if ends <= now and held > 0 then
        append(c, ends, held, 1)
        id, held = 0, 0
      end
      if shownUntil > now then
        c.leases[#c.leases + 1] = {
          holder = holder, id = id, sequence = sequence, ends = ends, shownUntil = shownUntil,
          spent = spent, held = held, weight = weight, demand = demand, use = use
        }
      end
    end
    tally(c)
  end

  function Leases.pack(c)
    local records = {}
    for i, l in ipairs(c.leases) do
      records[i] = pack(
        LEASE, l.holder, l.id, l.sequence, l.ends, l.shownUntil, l.spent, l.held, l.weight, l.demand, l.use)
    end
    return table.concat(records)
  end

  -- Takes a holder's report and lends it more. Returns the lease's id, which is new if the old lease had ended, and the
  -- tokens that were added. `spent` is a total for the lease, so a report that was lost or repeated does no harm.
  function Leases.renew(c, holder, id, sequence, spent, keep, want, least, life, shown, weight, demand, use)
    c.leases = c.leases or {}
    local lease
    for _, other in ipairs(c.leases) do
      if other.holder == holder then lease = other end
    end
    if not lease then
      lease = {holder = holder, id = 0, sequence = 0, ends = 0}
      c.leases[#c.leases + 1] = lease
    elseif sequence <= lease.sequence then
      return lease.id, 0 -- A call that timed out has arrived after its successor.
    end
    if id > 0 and lease.id == id then
      if spent > lease.spent then append(c, now, spent - lease.spent, 1) end
      lease.spent, lease.held = spent, keep
    else
      lease.id, lease.spent, lease.held = sequence, 0, 0
    end
    lease.sequence, lease.weight, lease.demand, lease.use = sequence, weight, demand, use
    lease.ends = max(lease.ends, now + life)
    lease.shownUntil = lease.ends + shown
    tally(c)
    for _, limit in ipairs(c.rule.limits) do
      want = min(want, Log.available(c, limit))
    end
    local granted = want >= least and want or 0
    lease.held, c.changed = lease.held + granted, true
    tally(c)
    return lease.id, granted
  end

  return Leases
end
