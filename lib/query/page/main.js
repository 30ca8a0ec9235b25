// Puts the page together from its data.
/* global card, censusView, collectionsView, count, counted, dominatorsView, findingsTitle,
   findingsView, flameView, make, memoryView, notice, overTimeView, redrawCharts, sitesView, size */

// `part` is the key of the data that a section needs. `warned` are those whose warnings it shows.
const SECTIONS = [
  {id: "findings", title: "Findings", part: "findings", view: findingsView,
    warned: ["sites", "findings"]},
  {id: "over-time", title: "Live heap over time", part: "sites", view: overTimeView, warned: []},
  {id: "sites", title: "Sites", part: "sites", view: sitesView},
  {id: "flame", title: "Flame graph", part: "flame", view: flameView},
  {id: "dominators", title: "Dominators", part: "dominators", view: dominatorsView},
  {id: "census", title: "Census", part: "census", view: censusView, warned: []},
  {id: "collections", title: "Collections", part: "collections", view: collectionsView},
  {id: "memory", title: "Memory", part: "memory", view: memoryView},
];

function momentWords({moment, moment_details: details}) {
  const cause = details.cause ? ` (${details.cause})` : "";
  if (details.gc !== null) {
    return `at ${moment}, the end of collection ${count(details.gc)}`;
  }
  const after = details.collections === null
    ? "" : `, after ${counted(details.collections, "collection")}`;
  return `${moment === "now" ? "as it stood" : `at ${moment}`}${cause}${after}`;
}

function headerView(data) {
  const {census, memory} = data;
  const figure = (name, value) => make("div", make("dt", name), make("dd", value));
  return [
    make("header",
      make("div", make("h1", `The heap of ${data.program}`),
        make("p.muted", `${data.runtime} · ${momentWords(data)}`)),
      make("dl.figures", figure("Live", size(census.bytes)),
        figure("Objects", count(census.objects)),
        memory && figure("Heap size", size(memory.heap_bytes)),
        memory && memory.external_bytes > 0 &&
          figure("Live outside it", size(memory.external_bytes)))),
    make(data.values ? "p.notice.warning" : "p.notice", {id: "privacy"}, data.values
      ? "This page holds values from the program's heap, which may be private. " +
        "To share a page without them, make it with --no-values."
      : "Values from the heap are left out, by --no-values. Names, addresses and any source " +
        "excerpts remain."),
    data.partial && notice("This report is partial: something could not be read. The warnings " +
      "say what.", true),
    data.assumed_layout && notice(`The layout of ${data.assumed_layout} is assumed.`, true),
    data.warnings.census.map(text => notice(text, true)),
  ];
}

function sectionView({id, title, part, view, warned = [part]}, data) {
  const trimmed = data.left_out.filter(entry => (
    entry.part === part && !entry.whole && id !== "over-time"));
  return make("section", {id},
    make("h2", id === "findings" ? findingsTitle(data) : title),
    warned.flatMap(key => data.warnings[key]).map(text => notice(text, true)),
    view(data),
    trimmed.map(entry => make("p.muted.small", entry.reason)));
}

function leftOutView(data) {
  const titles = new Map();
  for (const {part, reason} of data.left_out) {
    const own = SECTIONS.filter(section => section.part === part).map(section => section.title);
    titles.set(reason, [...titles.get(reason) || [], ...own.length ? own : ["Charts"]]);
  }
  const unshown = SECTIONS.filter(({id, part}) => id === part && !data[part] && part !== "sites");
  return make("section", {id: "left-out"}, make("h2", "Left out"),
    unshown.flatMap(({part}) => data.warnings[part]).map(text => notice(text, true)),
    card([...titles].map(([reason, names]) => (
      make("p", make("b", `${names.join(", ")}. `), reason)))));
}

function followTheme() {
  const button = document.getElementById("theme");
  const system = matchMedia("(prefers-color-scheme: dark)");
  function setDark(isDark) {
    document.documentElement.dataset.theme = isDark ? "dark" : "light";
    button.textContent = isDark ? "Light" : "Dark";
    button.onclick = () => setDark(!isDark);
    redrawCharts();
  }
  system.addEventListener("change", () => setDark(system.matches));
  setDark(system.matches);
}

function main() {
  const data = JSON.parse(document.getElementById("data").textContent);
  const shown = SECTIONS.filter(section => data[section.part]);
  const hasLeftOut = data.left_out.length > 0;
  document.title = `The heap of ${data.program}`;
  document.getElementById("version").textContent = data.version;
  document.getElementById("links").append(
    ...[...shown, ...hasLeftOut ? [{id: "left-out", title: "Left out"}] : []].map(
      ({id, title}) => make("a", {href: `#${id}`}, title)));
  document.querySelector("main").append(make("div", headerView(data),
    shown.map(section => sectionView(section, data)), hasLeftOut && leftOutView(data)));
  followTheme();
}

main();
