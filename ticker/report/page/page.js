"use strict";

const REFRESH_MS = 2000, PATIENCE_MS = 20000, TYPING_MS = 200, LABEL_PX = 66;
const MINUTE = 60, HOUR = 3600, DAY = 86400;
const SPANS = ["auto", "1m", "10m", "1h", "6h", "24h", "7d", "30d"];

const $ = (selector) => document.querySelector(selector);
const asked = {filter: "", span: "auto", pages: {}};
let status, timeline, calendar, round, timer;

// Every string becomes a text node here. Nothing on this page is ever parsed as markup.
function el(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child || child === 0));
  return node;
}
const span = (className, ...children) => el("span", {className}, ...children);
const tag = (tone, text) => span(`tag ${tone}`, text);

function button(text, onclick, properties = {}) {
  return el("button", {type: "button", onclick, ...properties}, text);
}

// Replacing what has not changed would take away the selection, the focus and any tooltip at each refresh.
function fill(parent, children) {
  const wanted = children.filter(Boolean), present = [...parent.childNodes];
  wanted.forEach((node, index) => {
    const old = present[index];
    if (!old) parent.append(node);
    else if (old.isEqualNode(node)) return;
    else if (node.firstChild && old.cloneNode().isEqualNode(node.cloneNode())) {
      old.onclick = node.onclick;
      fill(old, [...node.childNodes]);
    } else {
      const focused = old === document.activeElement;
      old.replaceWith(node);
      if (focused) node.focus({preventScroll: true});
    }
  });
  present.slice(wanted.length).forEach((node) => node.remove());
}

const number = (n) => n.toLocaleString("en-US");
const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const seconds = (text) => Date.parse(text) / 1000;

function duration(length) {
  const s = Math.round(Math.abs(length)), m = Math.round(s / MINUTE), h = Math.round(s / HOUR);
  const pair = (n, size, big, small) => `${Math.floor(n / size)}${big}` + (n % size ? ` ${n % size}${small}` : "");
  if (s < MINUTE) return `${s}s`;
  if (s < 10 * MINUTE) return pair(s, 60, "m", "s");
  if (m < 60) return `${m}m`;
  if (h < 8) return pair(m, 60, "h", "m");
  return h < 48 ? `${h}h` : pair(h, 24, "d", "h");
}

function useZone(timeZone) {
  if (calendar?.asked === timeZone) return;
  const two = "2-digit";
  const fields = {weekday: "short", year: "numeric", month: "short", day: "numeric", hour: two, minute: two, second: two};
  const format = (zone) => new Intl.DateTimeFormat("en-US", {...fields, hourCycle: "h23", timeZone: zone});
  try {
    calendar = {asked: timeZone, zone: timeZone, format: format(timeZone)};
  } catch {
    // A zone can be newer than the browser.
    calendar = {asked: timeZone, zone: "UTC", format: format("UTC")};
  }
}

function wall(instant) {
  const p = Object.fromEntries(calendar.format.formatToParts(instant * 1000).map((part) => [part.type, part.value]));
  const minute = `${p.hour}:${p.minute}`, second = `${minute}:${p.second}`, date = `${p.day} ${p.month}`;
  const offset = seconds(`${date} ${p.year} ${second} UTC`) - Math.floor(instant);
  return {minute, second, offset, day: `${p.weekday} ${date}`, full: `${p.weekday} ${date} ${p.year} ${minute}`};
}

function stamp(instant) {
  const local = wall(instant);
  return `${local.day} ${local.second}`;
}

// By the controller's clock, since the browser's may be wrong.
function relative(text, coming) {
  if (!text) return span("dim", "–");
  const ahead = seconds(text) - status.now;
  const words = !coming ? `${duration(Math.min(ahead, 0))} ago` : ahead < 1 ? "now" : `in ${duration(ahead)}`;
  return el("time", {dateTime: text, title: `${stamp(seconds(text))} ${calendar.zone}`}, words);
}

function banner(tone, title, text) {
  return el("p", {className: `banner ${tone}`}, el("strong", {}, title), " ", text);
}

function drawBanners({controller, config}) {
  const {stop} = config, until = stop?.until ? `until ${stamp(seconds(stop.until))}` : "until ticker unfreeze";
  const kept = config.digest ? `The last good config (${config.digest}) stays in force.` : "Nothing is done until it is valid.";
  const halted = controller.allHalted ? "every namespace" : controller.halted.join(", ");
  fill($("#banners"), [
    stop && banner("bad", "Emergency stop", `No restart starts ${until}: ${stop.reason}`),
    config.problem && banner("bad", "Invalid config", `${kept} ${config.source}: ${config.problem}`),
    controller.notReady && (config.digest || !config.problem) &&
      banner("bad", "Not ready", `Nothing starts, and this page may be incomplete: ${controller.notReady}`),
    halted && banner("bad", "Too many failures", `Restarts are held in ${halted}.`),
    controller.alert && banner("held", "Alert gate", `Restarts are held. ${controller.alert}`),
    controller.role === "dry run" && banner("busy", "Dry run", "This controller writes nothing. Its restarts are rehearsed in memory."),
    controller.role === "standby" && banner("quiet", "Standby", "This replica does not hold the Lease. It shows what it would do if it led."),
  ]);
}

function drawSummary({controller, config, totals, reasons, nextRestart}) {
  fill($("#role"), [
    tag({leader: "good", standby: "quiet"}[controller.role] ?? "busy", controller.role),
    controller.shard && tag("quiet", `shard ${controller.shard}`),
    controller.notReady && tag("bad", "not ready"),
    config.problem ? tag("bad", "config invalid") : config.digest && tag("quiet", `config ${config.digest}`),
  ]);
  const tile = (title, value, tone, note) => el("div", {}, el("dt", {}, title),
    el("dd", {}, el("b", {className: tone || ""}, value), " ", span("dim", note)));
  const slots = `${number(controller.inFlight)} of ${count(config.limits.maxConcurrentRollouts, "slot")} taken`;
  fill($("#totals"), [
    tile("Workloads", number(totals.all), "", "opted in"),
    tile("Rolling", number(totals.rolling), totals.rolling && "busy", slots),
    tile("Held", number(totals.held), totals.held && "held"),
    tile("Overdue", number(totals.overdue), totals.overdue && "bad"),
    tile("Next restart", relative(nextRestart, true), "", nextRestart && stamp(seconds(nextRestart))),
  ]);
  fill($("#reasons"), reasons.map(({reason, count, tone}) => {
    const word = `reason:${reason}`, ariaPressed = String(asked.filter.split(/\s+/).includes(word));
    return button(`${reason} ${number(count)}`, () => toggle(word), {className: tone, ariaPressed});
  }));
}

const COLUMNS = {
  "Workload": (row) => span("name", span("dim", `${row.namespace}/`), row.name, row.kind !== "Deployment" && span("dim", ` ${row.kind}`)),
  "Reason": (row) => el("span", {title: row.message}, tag(row.tone, row.reason), row.overdue && tag("bad", "Overdue")),
  "Why": (row) => row.message,
  "Schedule": (row) => span("", row.schedule || "–", span("dim", row.windows && `, ${row.windows}`, row.timezone && ` ${row.timezone}`)),
  "Available": (row) => `${row.available} of ${row.replicas}`,
  "Last restart": (row) => relative(row.lastRestart, false),
  "Next restart": (row) => relative(row.nextRestart, true),
};
const TABLES = {
  rolling: {columns: ["Workload", "Reason", "Why", "Available", "Last restart"], none: "Nothing is rolling."},
  held: {columns: ["Workload", "Reason", "Why", "Next restart"], none: "Nothing is held."},
  all: {columns: ["Workload", "Reason", "Schedule", "Last restart", "Next restart"], none: "No workload has opted in."},
};

function drawTable(name, {count, page, size, rows}) {
  const {columns, none} = TABLES[name], first = (page - 1) * size, total = status.totals[name];
  const range = count > size ? `${number(first + 1)}–${number(first + rows.length)} of ` : "";
  $(`#${name} .summary`).textContent = range + number(count) + (count < total ? ` matching, ${number(total)} in all` : "");
  const turn = (text, to, disabled) => button(text, () => ask({pages: {...asked.pages, [name]: to}}), {disabled});
  fill($(`#${name} .pager`), count > size ? [turn("Previous", page - 1, page === 1), turn("Next", page + 1, page * size >= count)] : []);
  const cell = (row, column) => {
    const node = el("td", {}, COLUMNS[column](row));
    node.dataset.label = column;
    return node;
  };
  fill($(`#${name} .rows`), [!rows.length ? el("p", {className: "empty"}, total ? "None matches the filter." : none) : el("table", {},
    el("thead", {}, el("tr", {}, ...columns.map((column) => el("th", {scope: "col"}, column)))),
    el("tbody", {}, ...rows.map((row) => el("tr", {}, ...columns.map((column) => cell(row, column))))),
  )]);
}

function drawConfig({controller, config, now}) {
  const terms = (pairs) => Object.entries(pairs).flatMap(([term, value]) => [el("dt", {}, term), el("dd", {}, value ?? "none")]);
  const invalid = config.invalidFlippers ? ` (${number(config.invalidFlippers)} invalid)` : "";
  fill($("#in-force"), terms({
    "Source": config.source || "not read yet",
    "Digest": config.digest && el("code", {}, config.digest),
    "Layers": `${count(config.rules, "rule")}, ${count(config.flippers, "Flipper")}${invalid}`,
    "Alert gate": !config.alerts ? "none" : controller.alert ? "holding restarts" : "clear",
    "Notifications": config.notifications ? count(config.notifications, "endpoint") : "none",
    "Version": controller.version,
  }));
  fill($("#limits"), terms(config.limits));
  fill($("#freezes"), [
    ...config.freezes.map(({from, until, reason}) => el("p", {}, reason, " ", seconds(from) <= now && tag("held", "in force"),
      el("br"), span("dim", `${wall(seconds(from)).full} to ${until ? wall(seconds(until)).full : "further notice"}`))),
    config.moreFreezes && el("p", {className: "dim"}, `and ${number(config.moreFreezes)} more`),
    !config.freezes.length && el("p", {className: "dim"}, "None is in force or coming."),
  ]);
}

// Round times on the wall clock, as close together as their labels fit.
function ticks(start, end, room) {
  const steps = [1, 5, 10, 30, MINUTE, 2 * MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, DAY, 2 * DAY, 7 * DAY];
  const step = steps.find((choice) => (end - start) / choice <= room) ?? 14 * DAY, found = [];
  const offset = wall(start).offset;
  for (let local = Math.ceil((start + offset) / step) * step; local - offset < end; local += step) {
    const instant = local - wall(local - offset).offset, clock = wall(instant);
    found.push({instant, label: local % DAY === 0 ? clock.day : step < MINUTE ? clock.second : clock.minute});
  }
  return found;
}

function freezeReasons(from, until) {
  const {start, end} = timeline, near = (a, b) => Math.abs(a - b) < 1;
  const same = (f) => near(Math.max(seconds(f.from), start), from) && near(f.until ? Math.min(seconds(f.until), end) : end, until);
  return [status.config.stop, ...status.config.freezes].filter((f) => f && same(f)).map((f) => `: ${f.reason}`).join("");
}

function drawTimeline() {
  const {start, end, lanes, cut} = timeline, share = (length) => `${(100 * length / (end - start)).toFixed(2)}%`;
  $("#timeline .summary").textContent = [
    `${count(timeline.restarts, "restart")} in the next ${duration(end - start)}` + (cut ? " (too many to plan further; a filter sees more)" : ""),
    timeline.missed && `${count(timeline.missed, "cron time")} would be missed`,
    timeline.held && `${count(timeline.held, "workload")} held with no end in sight`,
  ].filter(Boolean).join(" · ");
  const place = (node, from, length, height) => {
    Object.assign(node.style, {left: share(from - start)}, length && {width: share(length)}, height && {height: `${Math.round(height)}%`});
    return node;
  };
  const room = $("#lanes").clientWidth * (innerWidth > 720 ? 0.68 : 0.78) / LABEL_PX, marks = ticks(start, end, room);
  const stretch = (className, what, from, until) =>
    place(el("i", {className, title: `${what}\n${stamp(from)} to ${stamp(until)}`}), from, until - from);
  const step = (end - start) / (lanes[0]?.restarts.length ?? 1), edges = [];
  const edge = (column) => edges[column] ??= stamp(start + column * step);
  const bars = (className, noun, counts, most) => counts.map((n, column) => n && place(
    el("i", {className, title: `${count(n, noun)}\n${edge(column)} to ${edge(column + 1)}`}),
    start + column * step, step * 0.7, most && 35 + 65 * n / most,
  )).filter(Boolean);
  const row = (...cells) => el("div", {className: "lane"}, ...cells);
  const drawLane = (lane) => {
    const restarts = lane.restarts.reduce((sum, n) => sum + n);
    return row(
      el("span", {className: "name", title: lane.label}, lane.workloads > 1 && span("dim", `${number(lane.workloads)} × `), lane.label),
      el("div", {className: "track", role: "img", ariaLabel: `${lane.label}: ${count(restarts, "restart")}`},
        ...lane.windows.map(([from, until]) => stretch("window", "Window open", from, until)),
        ...marks.map(({instant}) => place(el("i", {className: "grid"}), instant)),
        ...lane.freezes.map(([from, until]) => stretch("freeze", `Freeze${freezeReasons(from, until)}`, from, until)),
        ...bars("restart", "restart", lane.restarts, Math.max(...lane.restarts)),
        ...bars("missed", "missed cron time", lane.missed)),
      span("dim", number(restarts)));
  };
  const labelled = marks.filter(({instant}) => (end - instant) / (end - start) > 1 / room);
  fill($("#lanes"), !lanes.length ? [el("p", {className: "dim"}, `No ${asked.filter ? "matching " : ""}workload has a restart schedule.`)] : [
    row(span("dim", `Times in ${calendar.zone}`), el("div", {className: "axis"}, ...labelled.map((mark) => place(span("", mark.label), mark.instant))), span("")),
    ...lanes.map(drawLane),
  ]);
}

function drawStatus() {
  useZone(status.config.timezone);
  drawBanners(status);
  drawSummary(status);
  for (const name in TABLES) drawTable(name, status.tables[name]);
  drawConfig(status);
  $("#updated").textContent = `As of ${wall(status.now).second} ${calendar.zone}`;
  $("main").hidden = false;
}

// Relative, so that the page also works under a proxy's path.
async function get(path, query, signal) {
  const response = await fetch(`${path}?${new URLSearchParams(query)}`, {signal});
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  return response.json();
}

async function refresh() {
  clearTimeout(timer);
  round?.abort();
  const mine = round = new AbortController(), {filter, span, pages} = asked;
  const patience = setTimeout(() => mine.abort(new Error("no answer")), PATIENCE_MS);
  let trouble;
  try {
    // One after the other: the controller computes one answer at a time, and the tables are the quicker.
    status = await get("api/status", {filter, ...pages}, mine.signal);
    drawStatus();
    timeline = await get("api/timeline", {filter, span}, mine.signal);
    drawTimeline();
  } catch (error) {
    trouble = error;
  }
  clearTimeout(patience);
  if (mine !== round) return;
  const shown = status ? ` What is shown is from ${stamp(status.now)}.` : "";
  fill($("#lost"), [trouble && banner("bad", "Cannot reach the controller", `${trouble.message}.${shown} Is the port-forward still running? Retrying.`)]);
  $("main").classList.toggle("stale", Boolean(trouble));
  // A tab that nobody looks at costs the controller nothing.
  if (!document.hidden) timer = setTimeout(refresh, REFRESH_MS);
}

function ask(change) {
  Object.assign(asked, change);
  const kept = new URLSearchParams({...(asked.filter && {filter: asked.filter}), ...(asked.span !== "auto" && {span: asked.span})});
  history.replaceState(null, "", String(kept) ? `#${kept}` : location.pathname);
  fill($("#spans"), SPANS.map((span) => button(span, () => ask({span}), {ariaPressed: String(span === asked.span)})));
  refresh();
}

function applyFilter() {
  ask({filter: $("#filter").value.trim().slice(0, $("#filter").maxLength), pages: {}});
}

function toggle(word) {
  const words = $("#filter").value.split(/\s+/).filter(Boolean);
  $("#filter").value = (words.includes(word) ? words.filter((other) => other !== word) : [...words, word]).join(" ");
  applyFilter();
}

function followAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  asked.span = SPANS.includes(given.get("span")) ? given.get("span") : "auto";
  $("#filter").value = given.get("filter") ?? "";
  applyFilter();
}

let typing;
$("#filter").addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(applyFilter, TYPING_MS);
});
addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== $("#filter")) {
    event.preventDefault();
    $("#filter").select();
  }
});
addEventListener("resize", () => timeline && drawTimeline());
addEventListener("hashchange", followAddress);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
followAddress();
