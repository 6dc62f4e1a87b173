// What the reader asks for, the address that keeps it, and which answers that needs.

const TYPING_MS = 200, WATCH_MS = 1000;
const asked = {filter: "", span: "auto", lane: "", workload: "", pages: {}};
let typing, leftAt;

const pagesOf = (...names) => Object.fromEntries(names.map((name) => [name, asked.pages[name] ?? 1]));
// A plan from before an emergency stop or a new config is an old plan.
function planBasis() {
  const {digest, stop} = feeds.status.data.config;
  return [digest, Boolean(stop), stop?.until];
}
// Other feeds wait for the first status, which has the time zone. The controller computes one answer at a time.
const inOverview = (query) => feeds.status.data && !asked.workload ? query : undefined;
const inOwnView = (query) => feeds.status.data && asked.workload ? {workload: asked.workload, ...query} : undefined;
const feed = (path, question, draw, basis) => new Feed(path, question, () => {
  if (feeds.status.data) draw();
  drawWaiting();
}, basis);

const feeds = {
  status: feed("api/status", () => ({filter: asked.filter, ...pagesOf("rolling", "held", "all")}), drawStatus),
  plan: feed("api/timeline", () => inOverview({filter: asked.filter, span: asked.span, lane: asked.lane, ...pagesOf("members", "coming")}),
    () => drawPlan($("#timeline"), feeds.plan), planBasis),
  workload: feed("api/workload", () => inOwnView({}), drawWorkload),
  history: feed("api/history", () => inOwnView(pagesOf("past")), drawHistory),
  ownPlan: feed("api/timeline", () => inOwnView({span: asked.span, coming: asked.pages.own ?? 1}),
    () => drawPlan($("#own-timeline"), feeds.ownPlan), planBasis),
};
const shownFeeds = () => Object.values(feeds).filter((each) => each.wanted);
const shownPlan = () => asked.workload ? [$("#own-timeline"), feeds.ownPlan] : [$("#timeline"), feeds.plan];

function drawStatus() {
  const status = feeds.status.data, first = $("main").hidden;
  useClock(status.now, status.config.timezone);
  $("main").hidden = false;
  drawBanners(status);
  drawOverview(status);
  if (first) drawView();
  for (const each of Object.values(feeds)) each.follow();
}

// Says which of what is shown can no longer be trusted.
function drawWaiting() {
  drawHeader();
  if (!feeds.status.data) return;
  drawPlanHead(...shownPlan());
  const parts = asked.workload ? {standing: feeds.workload, settings: feeds.workload, history: feeds.history}
    : {rolling: feeds.status, held: feeds.status, all: feeds.status};
  for (const [id, {loading}] of Object.entries(parts)) $(`#${id}`).ariaBusy = String(loading);
}

function drawView() {
  $("#overview").hidden = Boolean(asked.workload);
  $("#workload").hidden = !asked.workload;
  document.title = asked.workload ? `${asked.workload} · ticker` : "ticker";
  // While there is a filter, the table of matches moves up, to just below the reasons.
  const before = $(asked.filter ? "#reasons" : "#config");
  if (before.nextElementSibling !== $("#all")) before.after($("#all"));
  if (!feeds.status.data) return;
  if (asked.workload) {
    drawWorkload();
    drawHistory();
  }
  drawPlan(...shownPlan());
}

function hashFor({filter, span, lane, workload}) {
  const kept = Object.entries({...(workload ? {workload} : {filter, lane}), span: span === "auto" ? "" : span});
  return `#${new URLSearchParams(kept.filter(([, value]) => value))}`.replaceAll("%2F", "/");
}

function ask(change) {
  const differs = (key) => key in change && change[key] !== asked[key];
  const [searched, moved] = [differs("filter"), differs("workload")];
  if (searched) asked.pages = {};
  if (differs("span")) asked.pages = {...asked.pages, coming: 1, own: 1};
  if (differs("lane")) asked.pages = {...asked.pages, members: 1};
  if (moved) {
    if (!asked.workload) leftAt = {top: scrollY, focused: document.activeElement};
    asked.pages = {...asked.pages, past: 1, own: 1};
    for (const each of [feeds.workload, feeds.history, feeds.ownPlan]) each.forget();
    $("#own-timeline").replaceChildren($("#plan").content.cloneNode(true));
  }
  Object.assign(asked, change);
  const hash = hashFor(asked);
  history.replaceState(null, "", hash === "#" ? location.pathname : hash);
  $("#back").href = hashFor({...asked, workload: ""});
  for (const each of Object.values(feeds)) each.follow();
  drawView();
  drawWaiting();
  if (moved && asked.workload) $("#title").focus({preventScroll: true});
  if (searched || (moved && asked.workload)) scrollTo(0, 0);
  else if (moved) {
    leftAt.focused.focus({preventScroll: true});
    scrollTo(0, leftAt.top);
  }
}

function applyFilter() {
  clearTimeout(typing);
  // So that Back returns to the workload that the search left.
  if (asked.workload) history.pushState(null, "");
  ask({filter: $("#filter").value.trim().slice(0, $("#filter").maxLength), workload: ""});
}

function toggle(word) {
  const words = $("#filter").value.split(/\s+/).filter(Boolean);
  $("#filter").value = (words.includes(word) ? words.filter((other) => other !== word) : [...words, word]).join(" ");
  applyFilter();
}

function followAddress() {
  clearTimeout(typing);
  const given = new URLSearchParams(location.hash.slice(1)), text = (key, most) => (given.get(key) ?? "").slice(0, most);
  const longest = $("#filter").maxLength, workload = text("workload", longest);
  const span = SPANS.includes(given.get("span")) ? given.get("span") : "auto";
  // A workload's link has no filter, and the overview keeps its own for the way back.
  if (workload) return ask({workload, ...(given.has("span") && {span})});
  $("#filter").value = text("filter", longest).trim();
  ask({workload, span, filter: $("#filter").value, lane: text("lane", 2000)});
}

$("#timeline").append($("#plan").content.cloneNode(true));
history.scrollRestoration = "manual";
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
addEventListener("resize", drawView);
addEventListener("hashchange", followAddress);
document.addEventListener("visibilitychange", () => {
  if (document.hidden) return;
  drawWaiting();
  for (const each of Object.values(feeds)) each.refresh();
});
setInterval(() => document.hidden || drawWaiting(), WATCH_MS);
followAddress();
