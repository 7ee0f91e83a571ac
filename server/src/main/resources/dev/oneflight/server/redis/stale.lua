-- The newest answer, if it can stand in for a failure.
local flight = load(get('answer'))

return view(flight and now - flight.ended < flight.ttl + flight.stale and flight, 0)
