// The types mirror Snapshot.java. Its values reach the page only as text, never as markup.

/**
 * @typedef {{calls: number, inputTokens: number, outputTokens: number, unknown: number, cost: number}} Sum
 * @typedef {{fingerprint: string, policy: string, tenant: string, model: string}} Subject
 * @typedef {{requests: number, calls: number}} Second
 * @typedef {object} Snapshot
 * @property {number} uptimeSeconds
 * @property {boolean} ready
 * @property {boolean | null} redis
 * @property {boolean} priced
 * @property {number} requests
 * @property {number} calls
 * @property {Sum} billed
 * @property {Sum} avoided
 * @property {Sum} duplicate
 * @property {{waiters: number, p50: number, p95: number, p99: number} | null} waits
 * @property {Second[]} history
 * @property {number} flightCount
 * @property {{subject: Subject, callers: number, ageMillis: number}[]} flights
 * @property {{subject: Subject, repeats: number}[]} hottest
 * @property {{policy: string, reason: string, remedy: string, requests: number, duplicate: Sum}[]} unshared
 */

const POLL_MILLIS = 1000;
const PATIENCE_MILLIS = 5000;
const RATE_SECONDS = 10;

const whole = new Intl.NumberFormat("en").format;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
const percent = new Intl.NumberFormat("en", { style: "percent", maximumFractionDigits: 1 }).format;
const money = new Intl.NumberFormat("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 }).format;

/** @param {number} value */
const count = (value) => (value < 1e6 ? whole(value) : compact(value));

/** @param {Sum} sum */
const tokens = (sum) => sum.inputTokens + sum.outputTokens;

/** @param {number} value @param {string} noun */
const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** @param {number} millis */
function duration(millis) {
  const seconds = millis / 1000;
  if (seconds < 1) return `${Math.round(millis)} ms`;
  if (seconds < 120) return `${Number(seconds.toFixed(1))} s`;
  if (seconds < 7200) return `${Number((seconds / 60).toFixed(1))} min`;
  return `${whole(Math.round(seconds / 3600))} h`;
}

/** @param {string} selector */
function find(selector) {
  const element = document.querySelector(selector);
  if (!element) throw new Error(`the page has no ${selector}`);
  return element;
}

/** @param {string} selector @param {string} text */
function say(selector, text) {
  const element = find(selector);
  // Setting the same text again would clear a selection, and be read out again.
  if (element.textContent !== text) element.textContent = text;
}

/** @param {string} tag @param {string} text */
function make(tag, text, className = "", title = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className, title });
}

/** @param {string} selector @param {boolean} good @param {string} text */
function pill(selector, good, text) {
  say(selector, text);
  find(selector).className = `pill ${good ? "good" : "bad"}`;
}

/** @param {string} selector @param {string} figure @param {string} note */
function tile(selector, figure, note) {
  say(selector, figure);
  say(`${selector}-note`, note);
}

/** @param {Snapshot} now */
function showTotals({ requests, calls, billed, avoided, duplicate, priced }) {
  const duplicates = avoided.calls + duplicate.calls;
  // An unshared duplicate is counted a moment before its request ends.
  const share = requests ? percent(Math.min(1, duplicates / requests)) : "–";
  const unknown = avoided.unknown + billed.unknown;
  tile("#duplicates", share, requests ? `of ${counted(requests, "request")}` : "no requests yet");
  tile("#calls", count(avoided.calls), `${counted(calls, "provider call")} made`);
  tile(
    "#tokens",
    count(tokens(avoided)),
    `${count(tokens(billed))} billed${unknown ? `, usage unknown for ${count(unknown)}` : ""}`,
  );
  tile(
    "#money",
    priced ? money(avoided.cost) : "–",
    priced ? `${money(billed.cost)} billed, at the config’s prices` : "add prices to the config",
  );
  const missed = duplicate.calls > 0;
  say("#duplicates-missed", missed ? `${counted(duplicate.calls, "duplicate")} not shared` : "");
  say("#calls-missed", missed ? `${count(duplicate.calls)} more could be saved` : "");
  say("#tokens-missed", missed ? `${count(tokens(duplicate))} more could be saved` : "");
  say("#money-missed", missed && priced ? `${money(duplicate.cost)} more could be saved` : "");
}

/** A round number, whose half is whole, for the top of the chart. @param {number} peak */
function ceiling(peak) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(peak, 10)));
  return unit * ([1, 2, 3, 4, 6, 8].find((step) => step * unit >= peak) ?? 10);
}

/** @param {Second[]} history */
function showChart(history) {
  const span = Math.max(60, Math.ceil(history.length / 60) * 60);
  const peak = Math.max(0, ...history.flatMap((second) => [second.requests, second.calls]));
  const top = ceiling(peak);
  /** @param {number} index */
  const x = (index) => 1000 - ((history.length - 1 - index) * 1000) / (span - 1);
  for (const [series, rate] of /** @type {const} */ ([
    ["requests", "#request-rate"],
    ["calls", "#call-rate"],
  ])) {
    const points = history.map((second, i) => `${x(i)} ${100 - (100 * second[series]) / top}`).join("L");
    find(`#${series}-line`).setAttribute("d", peak ? `M${points}` : "");
    find(`#${series}-area`).setAttribute("d", peak ? `M${points}V100H${x(0)}Z` : "");
    const recent = history.slice(-RATE_SECONDS);
    const total = recent.reduce((sum, second) => sum + second[series], 0);
    say(rate, `${compact(total / Math.max(1, recent.length))}/s`);
  }
  find("#quiet").toggleAttribute("hidden", peak > 0);
  find("#scale").replaceChildren(...[top, top / 2, 0].map((value) => make("span", compact(value))));
  const ago = [span, span / 2].map((seconds) => `${duration(seconds * 1000)} ago`);
  find("#times").replaceChildren(...[...ago, "now"].map((text) => make("span", text)));
}

/** @param {Snapshot["waits"]} waits */
function showWaits(waits) {
  for (const name of /** @type {const} */ (["p50", "p95", "p99"])) {
    say(`#${name}`, waits ? duration(waits[name]) : "–");
  }
  say("#waits-note", waits ? `over the last ${counted(waits.waiters, "waiter")}` : "nobody has waited yet");
}

/** @param {string} selector @param {HTMLElement[][]} rows */
function fill(selector, rows) {
  const body = find(selector);
  const selection = getSelection();
  // The rows hold still while someone is copying a fingerprint.
  if (selection && !selection.isCollapsed && body.contains(selection.anchorNode)) return;
  body.replaceChildren(
    ...rows.map((cells) => {
      const row = document.createElement("tr");
      row.append(...cells);
      return row;
    }),
  );
}

/** @param {Subject} subject */
function subjectCells({ fingerprint, model, policy, tenant }) {
  const owner = tenant ? `${policy} (${tenant})` : policy;
  return [make("td", fingerprint, "id", fingerprint), make("td", model, "", model), make("td", owner, "wide", owner)];
}

/** @param {number} value @param {number} most */
function barCell(value, most) {
  const cell = make("td", count(value), "number bar");
  cell.style.setProperty("--share", `${(90 * value) / Math.max(1, most)}%`);
  return cell;
}

/** @param {Snapshot} now */
function showTables({ flights, flightCount, hottest, unshared }) {
  const crowd = Math.max(...flights.map((flight) => flight.callers));
  fill(
    "#flights",
    flights.map((flight) => [
      ...subjectCells(flight.subject),
      make("td", duration(flight.ageMillis), "number"),
      barCell(flight.callers, crowd),
    ]),
  );
  say("#flights-note", flightCount > flights.length ? `the ${flights.length} fullest of ${count(flightCount)}` : "");

  const heat = Math.max(...hottest.map((hot) => hot.repeats));
  fill(
    "#hottest",
    hottest.map((hot) => [...subjectCells(hot.subject), barCell(hot.repeats, heat)]),
  );

  fill(
    "#unshared",
    unshared.map((row) => [
      make("td", row.reason),
      make("td", row.policy),
      make("td", count(row.requests), "number"),
      make("td", count(row.duplicate.calls), "number"),
      make("td", count(tokens(row.duplicate)), "number wide"),
      make("td", row.remedy || "nothing: requests with side effects are never shared", "remedy"),
    ]),
  );
}

/** @param {Snapshot} now */
function show(now) {
  say("#node", `${location.host}, with totals over its ${duration(Math.max(1, now.uptimeSeconds) * 1000)} of uptime`);
  pill("#state", now.ready, now.ready ? "Ready" : "Not ready");
  pill("#redis", now.redis === true, now.redis ? "Redis up" : "Redis down");
  find("#redis").toggleAttribute("hidden", now.redis === null);
  showTotals(now);
  showChart(now.history);
  showWaits(now.waits);
  showTables(now);
}

/** @returns {Promise<Snapshot | null>} */
async function load() {
  try {
    const reply = await fetch("dashboard.json", { signal: AbortSignal.timeout(PATIENCE_MILLIS) });
    return reply.ok ? await reply.json() : null;
  } catch {
    return null;
  }
}

async function poll() {
  const now = await load();
  // A hidden tab gets no frames, and so asks for nothing.
  setTimeout(() => requestAnimationFrame(poll), POLL_MILLIS);
  find("main").classList.toggle("outdated", !now);
  if (now) show(now);
  else pill("#state", false, "No answer from the node");
}

await poll();
