// What the overview, the timeline and a workload's own view all show in the same way.

const address = ({namespace, kind, name}) => `${namespace}/${kind}/${name}`;
const hashOf = (workload) => `#workload=${address(workload).split("/").map(encodeURIComponent).join("/")}`;
const empty = (...text) => el("p", {className: "empty"}, ...text);
const banner = (tone, title, text) => el("p", {className: `banner ${tone}`}, el("strong", {}, title), " ", text);
const terms = (pairs) => Object.entries(pairs).flatMap(([term, value]) => [el("dt", {}, term), el("dd", {key: term}, value ?? "none")]);

function link(workload) {
  const {namespace, name, kind} = workload;
  return el("a", {className: "name", href: hashOf(workload), key: address(workload)},
    span("dim", `${namespace}/`), name, kind !== "Deployment" && span("dim", ` ${kind}`));
}

const marks = (row) => present([row.marks.map(({mark, tone}) => tag(tone, mark)), row.wouldHold && tag("held", `if due: ${row.wouldHold}`)]);
const reasonTags = (row) => span("tags", tag(row.tone, row.reason), marks(row));

function why(row) {
  // The message of a bad setting quotes it, and gives forms to type in its place.
  const message = row.reason === "InvalidSetting" ? [row.message] : localized(row.message);
  return span("", message, row.changed && !row.message.includes(row.changed) && ` Changed: ${row.changed}.`);
}

function schedule(row) {
  return span("", row.schedule || "–", span("dim", row.windows && `, ${row.windows}`, row.timezone && ` (${row.timezone})`));
}

const OUTCOME_TONES = {completed: "good", rolling: "busy", failed: "bad", missed: "bad", skipped: "held"};
const outcomeTag = (outcome) => tag(OUTCOME_TONES[outcome] ?? "quiet", outcome);

function lastRestart(row) {
  const node = when(row.lastRestart, false);
  if (row.lastRestart && row.lastOutcome) node.firstChild.append(" ", outcomeTag(row.lastOutcome));
  return node;
}

function freezeNote({from, until, reason, scope, stop, workloads}) {
  return el("p", {className: "freeze-note"}, stop && el("strong", {}, "Emergency stop: "), reason, " ",
    (!from || seconds(from) <= calendar.now) && tag(stop ? "bad" : "held", "in force"),
    span("dim", from ? [exact(from), " to "] : "Until ", until ? exact(until) : "further notice"),
    span("dim", `Scope: ${scope}`, workloads !== undefined && ` · ${count(workloads, "workload")}`));
}

function range({count, page, size, rows}) {
  const first = (page - 1) * size;
  return (count > size ? `${number(first + 1)}–${number(first + rows.length)} of ` : "") + number(count);
}

// A disabled button would drop the focus on the last page.
function pager(name, {count, page, size}) {
  const last = Math.ceil(count / size), at = () => Math.min(asked.pages[name] ?? 1, last);
  const turn = (label, step, end) => button(label, () => at() === end || ask({pages: {...asked.pages, [name]: at() + step}}),
    {key: label, ariaDisabled: String(page === end)});
  return last > 1 ? [turn("Previous", -1, 1), turn("Next", 1, last)] : [];
}

// `cells` has a function of a row for each column's title.
function table(cells, rows, keyOf) {
  const cell = (row, [title, content]) => {
    const node = el("td", {}, content(row));
    node.dataset.label = title;
    return node;
  };
  return el("table", {},
    el("thead", {}, el("tr", {}, Object.keys(cells).map((title) => el("th", {scope: "col"}, title)))),
    el("tbody", {}, rows.map((row) => el("tr", {key: keyOf(row)}, Object.entries(cells).map((pair) => cell(row, pair))))));
}
