-- The sliding window: one string that holds the entries, oldest first. The first `plain` of them cost 1 and are just a
-- time. Later ones also hold the running sum of the costs before them.
--
--   a short log:  header | all entries
--   a long log:   header | copy of the oldest entries | newest entries | the others, then room for more | leases
--
-- Both ends of a long log lie in its head, so most decisions read and write nothing else.
local HEADER, HEADER_SIZE = '<I7I7I7I7I4I4I4I4I4BB', 50
local END_SIZE = 56
local HEAD_SIZE = HEADER_SIZE + 2 * END_SIZE
local SUM_MODULUS = 2 ^ 52

-- Copying a longer log would hold Redis up for longer than nodes wait. Past this length, the charges of each small
-- slice of the window share one entry, at the latest of their times: they count a little longer, and never for less.
local MAX_ENTRIES, SLICES = 2 ^ 20, 2 ^ 18
-- In a log that cannot become a ledger, changing an entry means rewriting all later ones.
-- Past this many, cost is added at a later time and none is taken back.
local MAX_REWRITTEN = 20000
-- A log of more entries than this becomes a ledger if its charges get corrected, unless that would hold Redis up for too long.
local LONG_LOG, MAX_CONVERTED = 128, 100000
local LEDGER, MAX_LEDGER_WINDOWS = 255, 6
local FILLER = '........................................................'

-- string.rep would copy byte by byte.
local function repeated(bytes, times)
  local all = bytes
  while #all < #bytes * times do all = all .. all end
  return times == 1 and bytes or sub(all, 1, #bytes * times)
end

-- An absent log reads as a header of zeros.
local NO_HEAD = ('\0'):rep(HEADER_SIZE)
local function readHead(key)
  local head = call('GETRANGE', key, '0', '161')
  return head ~= '' and head or NO_HEAD
end
