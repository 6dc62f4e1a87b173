// Numbers and times. Every time on the page is in the config's zone, and counted from the controller's clock.

const MINUTE = 60, HOUR = 3600, DAY = 86400;
let calendar;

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
  return {minute, second, offset, year: p.year, day: `${p.weekday} ${date}`};
}

function stamp(instant) {
  const local = wall(instant);
  return `${local.day}${local.year === calendar.year ? "" : ` ${local.year}`} ${local.second}`;
}

// The browser's own clock may be wrong.
function useClock(now, timeZone) {
  useZone(timeZone);
  Object.assign(calendar, {now, year: wall(now).year});
}

function exact(text) {
  return Number.isNaN(seconds(text)) ? text : el("time", {dateTime: text}, stamp(seconds(text)));
}

function relative(text, coming) {
  const ahead = seconds(text) - calendar.now;
  return !coming ? `${duration(Math.min(ahead, 0))} ago` : ahead < 1 ? "now" : `in ${duration(ahead)}`;
}

function when(text, coming) {
  if (Number.isNaN(seconds(text))) return span("dim", "–");
  return span("when", span("", relative(text, coming)), " ", span("dim", exact(text)));
}

// A sentence with its instants in the page's zone. One in quotes, or after a flag, is there to be typed.
function localized(sentence) {
  const instant = /(?<!["'=\w]|--[a-z-]+ )(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z)/;
  return sentence.split(instant).map((piece, index) => index % 2 ? exact(piece) : piece);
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
