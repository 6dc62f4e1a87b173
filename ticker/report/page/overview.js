// The controller and all its workloads: the header, the banners, the tiles, the tables and the config.

function drawHeader() {
  const {data, trouble} = feeds.status, stale = feeds.status.stale;
  const lost = trouble ?? shownFeeds().find((feed) => feed.trouble)?.trouble;
  const shown = data ? ` What is shown is from ${stamp(data.now)}.` : "";
  fill($("#lost"), [lost && banner("bad", "Cannot reach the controller", `${lost.message}.${shown} Is the port-forward still running? Retrying.`)]);
  $("main").classList.toggle("stale", stale);
  // Without a fresh answer the role is not shown, since the leader or the config may have changed.
  if (stale) fill($("#role"), [tag("bad", trouble ? "no contact" : "out of date")]);
  if (!data) return;
  fill($("#updated"), [`As of ${stale ? stamp(data.now) : wall(data.now).second} ${calendar.zone}`]);
  if (stale) return;
  const {controller, config} = data;
  fill($("#role"), [
    tag({leader: "good", standby: "quiet"}[controller.role] ?? "busy", controller.role),
    controller.shard && tag("quiet", `shard ${controller.shard}`),
    config.stop && tag("bad", "emergency stop"),
    controller.notReady && tag("bad", "not ready"),
    config.problem ? tag("bad", "config invalid") : config.digest && tag("quiet", `config ${config.digest}`),
  ]);
}

function drawBanners({controller, config}) {
  const {stop} = config, until = stop?.until ? `until ${stamp(seconds(stop.until))}` : "until ticker unfreeze";
  const kept = config.digest ? `The last good config (${config.digest}) stays in force.` : "Nothing is done until it is valid.";
  const halted = controller.allHalted ? "every namespace" : controller.halted.join(", ");
  fill($("#banners"), [
    stop && banner("bad", "Emergency stop", `No restart starts ${until}: ${stop.reason}`),
    config.problem && banner("bad", "Invalid config", `${kept} ${config.source}: ${config.problem}`),
    controller.notReady && (config.digest || !config.problem) &&
      banner("bad", "Not ready", localized(`Nothing starts, and this page may be incomplete: ${controller.notReady}`)),
    halted && banner("bad", "Too many failures", `Restarts are held in ${halted}.`),
    controller.alert && banner("held", "Alert query", localized(`Restarts are held. ${controller.alert}`)),
    !controller.alert && controller.alerted && banner("held", "Alert query", `Restarts are held in ${controller.alerted}.`),
    controller.role === "dry run" && banner("busy", "Dry run", "This controller writes nothing, and only shows what it would do."),
    controller.role === "standby" && banner("quiet", "Standby", "This replica is not the leader. It shows what it would do if it led."),
  ]);
}

function drawSummary({controller, config, totals, reasons, nextRestart}) {
  const tile = (title, value, tone, note) => el("div", {}, el("dt", {}, title),
    el("dd", {}, el("b", {className: tone || ""}, value), " ", span("dim", note)));
  const slots = `${number(controller.inFlight)} of ${count(config.limits.maxConcurrentRollouts, "slot")} taken`;
  fill($("#totals"), [
    tile("Workloads", number(totals.all), "", "opted in"),
    tile("Rolling", number(totals.rolling), totals.rolling && "busy", slots),
    tile("Held", number(totals.held), totals.held && "held"),
    tile("Overdue", number(totals.overdue), totals.overdue && "bad"),
    tile("Next restart", nextRestart ? relative(nextRestart, true) : "–", "", nextRestart && exact(nextRestart)),
  ]);
  fill($("#reasons"), reasons.map(({reason, count, tone}) => {
    const word = `reason:${reason}`, ariaPressed = String(asked.filter.split(/\s+/).includes(word));
    return button(`${reason} ${number(count)}`, () => toggle(word), {key: reason, className: tone, ariaPressed});
  }));
}

const COLUMNS = {
  "Workload": link,
  "Reason": reasonTags,
  "Why": why,
  // A workload that only waits for its time gets no explanation, since the other columns say it all.
  "Schedule": (row) => [schedule(row), (row.tone !== "quiet" || marks(row).length > 0) && el("p", {}, why(row))],
  "Available": (row) => `${row.available} of ${row.replicas}`,
  "Last restart": lastRestart,
  "Next restart": (row) => when(row.nextRestart, true),
};
const TABLES = {
  rolling: {columns: ["Workload", "Reason", "Why", "Available", "Last restart"], none: "Nothing is rolling."},
  held: {columns: ["Workload", "Reason", "Why", "Next restart"], none: "Nothing is held."},
  all: {columns: ["Workload", "Reason", "Schedule", "Last restart", "Next restart"], none: "No workload has opted in."},
};

function drawTable(name, found, total) {
  const {columns, none} = TABLES[name];
  fill($(`#${name} .summary`), [range(found) + (found.count < total ? ` matching, ${number(total)} in all` : "")]);
  fill($(`#${name} .pager`), pager(name, found));
  const cells = Object.fromEntries(columns.map((column) => [column, COLUMNS[column]]));
  fill($(`#${name} .rows`), [found.count ? table(cells, found.rows, address) : empty(total ? "None matches the filter." : none)]);
}

function drawConfig({controller, config}) {
  const invalid = config.invalidFlippers ? ` (${number(config.invalidFlippers)} invalid)` : "";
  fill($("#in-force"), terms({
    "Source": config.source || "not read yet",
    "Digest": config.digest && el("code", {}, config.digest),
    "Rules": `${count(config.rules, "rule")}, ${count(config.flippers, "Flipper")}${invalid}`,
    "Alert query": !config.alerts ? "none" : controller.alert || controller.alerted ? "holding restarts" : "clear",
    "Notifications": config.notifications ? count(config.notifications, "endpoint") : "none",
    "Version": controller.version,
  }));
  fill($("#limits"), terms(config.limits));
  const freezes = present([config.stop, config.freezes]);
  fill($("#freezes"), [
    freezes.map(freezeNote),
    config.moreFreezes > 0 && el("p", {className: "dim"}, `and ${number(config.moreFreezes)} more`),
    !freezes.length && el("p", {className: "dim"}, "None is in force or coming."),
  ]);
}

function drawOverview(status) {
  drawSummary(status);
  for (const name in TABLES) drawTable(name, status.tables[name], status.totals[name]);
  drawConfig(status);
}
