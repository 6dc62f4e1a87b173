// A plan: its lanes, and what is to happen by time. The overview has one, and so has a workload's own view.

const SPANS = ["auto", "1m", "10m", "1h", "6h", "24h", "7d", "30d"];
const LABEL_PX = 66;

function planSummary(plan, status) {
  // The Held table's own count, so that the two cannot differ.
  const held = asked.workload ? 0 : status.tables.held.count;
  return [
    `${count(plan.restarts, "restart")} in the next ${duration(plan.end - plan.start)}` + (plan.cut ? " (too many to plan further; a filter sees more)" : ""),
    plan.missed && `${count(plan.missed, "cron time")} would be missed`,
    plan.skipped && `${number(plan.skipped)} will be skipped`,
    held && `${count(held, asked.filter ? "matching workload" : "workload")} held`,
  ].filter(Boolean).join(" · ");
}

function drawPlanHead(root, feed) {
  const {data, loading, trouble} = feed;
  root.ariaBusy = String(loading);
  fill($(".summary", root), [!loading ? planSummary(data, feeds.status.data) : trouble ? "No plan has come." : "Planning…"]);
  fill($(".spans", root), SPANS.map((span) => button(span, () => ask({span}), {ariaPressed: String(span === asked.span)})));
}

function freezeReasons({start, end}, from, until) {
  const {config} = feeds.status.data, near = (a, b) => Math.abs(a - b) < 1;
  const same = (f) => near(Math.max(f.from ? seconds(f.from) : 0, start), from) && near(f.until ? Math.min(seconds(f.until), end) : end, until);
  return present([config.stop, config.freezes]).filter(same).map((f) => `: ${f.reason}`).join("");
}

function laneName(lane) {
  if (lane.workload) return span("", link(lane.workload), " ", lane.hold && tag(lane.hold.tone, lane.hold.reason));
  const open = lane.id === asked.lane;
  return button([span("dim", `${number(lane.workloads)} × `), lane.label], () => ask({lane: open ? "" : lane.id}),
    {className: "name opens", ariaExpanded: String(open)});
}

function drawLanes(parent, plan) {
  const {start, end, lanes} = plan, share = (length) => `${(100 * length / (end - start)).toFixed(2)}%`;
  const place = (node, from, length, height) => {
    Object.assign(node.style, {left: share(from - start)}, length && {width: share(length)}, height && {height: `${Math.round(height)}%`});
    return node;
  };
  const room = parent.clientWidth * (innerWidth > 720 ? 0.64 : 0.78) / LABEL_PX, marks = ticks(start, end, room);
  const stretch = (className, what, from, until) =>
    place(el("i", {className, title: `${what}\n${stamp(from)} to ${stamp(until)}`}), from, until - from);
  const step = (end - start) / (lanes[0]?.restarts.length ?? 1), edges = [];
  const edge = (column) => edges[column] ??= stamp(start + column * step);
  const bars = (className, noun, counts, most) => counts.map((n, column) => n && place(
    el("i", {className, title: `${count(n, noun)}\n${edge(column)} to ${edge(column + 1)}`}),
    start + column * step, step * 0.7, most && 35 + 65 * n / most,
  )).filter(Boolean);
  const drawLane = (lane) => {
    const restarts = lane.restarts.reduce((sum, n) => sum + n), key = lane.id ?? address(lane.workload);
    const members = lane.id === asked.lane && lane.members;
    return [
      el("div", {className: "lane", key}, laneName(lane),
        el("div", {className: "track", role: "img", ariaLabel: `${lane.label}: ${count(restarts, "restart")}`},
          lane.windows.map(([from, until]) => stretch("window", "Window open", from, until)),
          marks.map(({instant}) => place(el("i", {className: "grid"}), instant)),
          lane.freezes.map(([from, until]) => stretch("freeze", `Freeze${freezeReasons(plan, from, until)}`, from, until)),
          bars("restart", "restart", lane.restarts, Math.max(...lane.restarts)),
          bars("skipped", "skipped restart", lane.skipped),
          bars("missed", "missed cron time", lane.missed)),
        span("dim", number(restarts))),
      members && el("div", {className: "members", key: `in ${key}`}, members.rows.flatMap(drawLane),
        members.count > members.size && el("div", {className: "head"}, span("dim", range(members)), el("div", {className: "pager"}, pager("members", members)))),
    ];
  };
  const labelled = marks.filter(({instant}) => (end - instant) / (end - start) > 1 / room);
  const none = asked.workload ? "It has no restart schedule." : `No ${asked.filter ? "matching " : ""}workload has a restart schedule.`;
  fill(parent, !lanes.length ? [el("p", {className: "dim"}, none)] : [
    el("div", {className: "lane"}, span("dim", `Times in ${calendar.zone}`),
      el("div", {className: "axis"}, labelled.map((mark) => place(span("", mark.label), mark.instant))), span("")),
    lanes.flatMap(drawLane),
  ]);
}

function drawComing(root, coming) {
  $(".coming", root).hidden = !coming.count;
  fill($(".coming .range", root), [range(coming)]);
  fill($(".coming .pager", root), pager(asked.workload ? "own" : "coming", coming));
  fill($(".coming ol", root), coming.rows.map((each) => el("li", {key: `${address(each)} ${each.what}`},
    exact(each.time), span("dim", relative(each.time, true)), span("",
      !asked.workload && link(each), " ",
      each.wave !== null && tag("quiet", `wave ${each.wave}`),
      each.what !== "restart" && tag(each.what === "missed" ? "bad" : "held", each.what)))));
}

function drawPlan(root, feed) {
  drawPlanHead(root, feed);
  if (!feed.data) return;
  drawLanes($(".lanes", root), feed.data);
  drawComing(root, feed.data.coming);
}
