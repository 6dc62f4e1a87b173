// One workload's own view: how it stands, where its settings come from, and its history.

function settingValue([key, {value}]) {
  if (!Array.isArray(value)) return localized(String(value));
  return key === "windows" ? value.join("; ") || "always" : value.join(", ") || "none";
}

function drawSettings(settings) {
  const builtIn = ([, {source}]) => source === "built-in", all = Object.entries(settings);
  const cells = {
    "Setting": ([key]) => el("code", {}, key),
    "Value": settingValue,
    "From": (setting) => span(builtIn(setting) ? "dim" : "", setting[1].source),
  };
  fill($("#settings .rows"), [table(cells, [...all.filter((each) => !builtIn(each)), ...all.filter(builtIn)], ([key]) => key)]);
}

function waveNote({wave, count, some}) {
  const names = some.flatMap((workload, index) => [index > 0 && ", ", link(workload)]);
  return el("p", {key: wave}, tag("quiet", `wave ${wave}`), " ", names, count > some.length && ` and ${number(count - some.length)} more`);
}

function drawWorkload() {
  const {data} = feeds.workload, row = data?.workload, [namespace, kind, name] = asked.workload.split("/");
  fill($("#title"), row ? [span("dim", `${row.kind} `), `${row.namespace}/${row.name}`] : [name ? `${kind} ${namespace}/${name}` : asked.workload]);
  fill($("#standing .tags"), [row && reasonTags(row)]);
  $("#own-link").href = row ? hashOf(row) : location.hash;
  $("#found").hidden = $("#standing .columns").hidden = !row;
  const missing = data ? "This controller has no such workload. It may be gone, not opted in, or in another shard; ticker explain says which." : "Loading…";
  fill($("#why"), [row ? why(row) : missing]);
  if (!row) return;
  fill($("#facts"), terms({
    "Schedule": schedule(row),
    "Next restart": when(row.nextRestart, true),
    "Last restart": lastRestart(row),
    ...(row.changed && {"Changed": row.changed}),
    "Available": `${row.available} of ${row.replicas}`,
    "Opted in by": data.optedInBy || "–",
  }));
  const box = (title, lines) => lines.length > 0 && el("div", {key: title}, el("h3", {}, title), lines);
  fill($("#about"), [
    box("Notes", data.notes.map((note) => el("p", {}, localized(note)))),
    box(`Waves of ${row.namespace}`, data.waves.map(waveNote)),
    box("Its freezes", data.freezes.map(freezeNote)),
  ]);
  drawSettings(data.settings);
}

const PAST = {
  "Time": (entry) => when(entry.time, false),
  "Outcome": (entry) => outcomeTag(entry.outcome),
  "Trigger": (entry) => [entry.trigger, entry.requestedBy && ` by ${entry.requestedBy}`, entry.reason && el("p", {className: "dim"}, entry.reason)],
  "Method": (entry) => entry.method || "–",
  "Took": ({time, ended}) => seconds(ended) >= seconds(time) ? duration(seconds(ended) - seconds(time)) : "–",
};

function drawHistory() {
  const {data} = feeds.history;
  fill($("#history .summary"), [data?.count > 0 && range(data), data?.older > 0 && `; ticker history has ${number(data.older)} older`]);
  fill($("#history .pager"), data ? pager("past", data) : []);
  const none = !data ? "Loading…" : data.problem || "The history has no restart of it.";
  fill($("#history .rows"), [data?.count ? table(PAST, data.rows, (entry) => entry.time) : empty(none)]);
}
