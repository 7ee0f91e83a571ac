-- wrk's script. Its arguments are a file of requests (the headers, split by tabs, then one body a
-- line), a file with the text that every answer must hold, and "fixed" or the most to send.

local MARK = "{{sequence}}"
local templates, threads = {}, {}
local proof, limit
local sent = -1 -- wrk asks for one request that it never sends.
wrong, example = 0, ""

local function split(text)
  local pieces, from = {}, 1
  while true do
    local at = text:find(MARK, from, true)
    pieces[#pieces + 1] = text:sub(from, (at or 0) - 1)
    if not at then return pieces end
    from = at + #MARK
  end
end

function setup(thread)
  threads[#threads + 1] = thread
end

function init(args)
  local lines = io.lines(args[1])
  wrk.method = "POST"
  for name, value in lines():gmatch("([^\t:]+): ([^\t]+)") do
    wrk.headers[name] = value
  end
  for body in lines do
    wrk.body = body
    templates[#templates + 1] = split(wrk.format())
  end
  proof, limit = io.open(args[2]):read("*a"), tonumber(args[3])
  if not limit then
    request, response = nil, nil
  end
end

function request()
  local number = math.max(sent, 0) % limit
  sent = sent + 1
  if sent >= limit then wrk.thread:stop() end
  -- As wide as the mark, so that Content-Length holds.
  return table.concat(templates[number % #templates + 1], ("%0" .. #MARK .. "d"):format(number))
end

function response(status, _, body)
  if status ~= 200 or not (body == proof or body:find(proof, 1, true)) then
    wrong, example = wrong + 1, status .. " " .. body:sub(1, 500)
  end
end

function done(summary)
  local e = summary.errors
  print(("answers=%d bytes=%d errors=%d wrong=%d\n%s"):format(summary.requests, summary.bytes,
    e.connect + e.read + e.write + e.status + e.timeout,
    threads[1]:get("wrong"), threads[1]:get("example")))
end
