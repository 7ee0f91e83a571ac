-- One idempotency record, as a string: the format version (1 byte), the request's digest (32),
-- whether it is settled (1), and the flight's id (32) once it is bound.
-- Each step returns the record as it stands afterwards, and leaves one of another version alone.
local VERSION, OPEN, SETTLED = '\1', '\0', '\1'
local step, record = ARGV[1], redis.call('GET', KEYS[1])

if not record then
  -- reserve REQUEST MILLIS; no MILLIS means that there is no room.
  if step == 'reserve' and ARGV[3] then
    record = VERSION .. ARGV[2] .. OPEN
    redis.call('SET', KEYS[1], record, 'PX', ARGV[3])
    return {record, 1}
  end
  return {}
end
if record:sub(1, 1) ~= VERSION then
  return {record}
end

local request, open, flight = record:sub(2, 33), record:sub(34, 34) == OPEN, record:sub(35)
if step == 'reserve' then
  if open and request == ARGV[2] and ARGV[3] then
    -- Unlike PEXPIRE, this fails when Redis is out of memory: before the provider is paid.
    redis.call('SET', KEYS[1], record, 'PX', ARGV[3])
  end
elseif step == 'bind' then
  -- bind EXPECTED FLIGHT
  if open and flight == ARGV[2] then
    record = VERSION .. request .. OPEN .. ARGV[3]
    redis.call('SET', KEYS[1], record, 'KEEPTTL')
  end
elseif flight == ARGV[2] then
  -- settle FLIGHT MILLIS. A repeat writes too, so that WAIT covers it.
  record = VERSION .. request .. SETTLED .. flight
  if open then
    redis.call('SET', KEYS[1], record, 'PX', ARGV[3])
  else
    redis.call('SET', KEYS[1], record, 'KEEPTTL')
  end
end
return {record}
