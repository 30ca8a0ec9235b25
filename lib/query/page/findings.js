// What the page opens with: the leak suspects, or else whatever is largest.
/* global about, aboutCount, aboutShare, chart, code, colour, counted, make, notice, pathsView,
   percent, sampleNote, size */
/* exported findingsTitle, findingsView */

function findingsTitle({findings}) {
  if (findings && findings.suspects) {
    return findings.suspects === 1 ? "1 leak suspect" : `${findings.suspects} leak suspects`;
  }
  return findings && findings.suspects === 0 ? "No leak suspects" : "What holds the most";
}

function verdict({findings, sites}) {
  if (findings.suspects) {
    return "A suspect kept growing up to this moment. So does a table that is still being built.";
  }
  if (findings.suspects === 0) {
    return "No large site grew steadily up to this moment. A slow leak, or one in bursts, can " +
      "pass unseen. These hold the most.";
  }
  return sites
    ? "Whether anything leaks cannot be told: the heap was measured at too few earlier moments. " +
      "Record a longer run, or choose a later moment."
    : "These are the largest types. Who allocated them, and whether they grow, cannot be told " +
      "from the heap at one moment.";
}

// Growth is judged along straight lines between the points.
function gapNotice({points}) {
  const marks = points.map(point => point.allocated_bytes);
  const gap = Math.max(...marks.slice(1).map((mark, index) => mark - marks[index]));
  const whole = marks[marks.length - 1];
  return gap > whole / 3 && notice(`The heap was not measured for ${percent(gap, whole, 0)} of ` +
    "the run at a stretch. Any change over that time is taken to be steady.");
}

function sourceView(source) {
  if (source.missing) {
    return notice(source.missing);
  }
  const lines = source.lines.map((text, index) => {
    const number = source.first + index;
    const isMarked = number >= source.line && number <= source.last_line;
    return make(isMarked ? "div.marked" : "div", {"data-line": number}, text);
  });
  return [
    make("div.source", lines),
    source.last_line > source.line && make("p.muted.small",
      `The code is from somewhere in lines ${source.line} to ${source.last_line}.`),
    source.newer && notice(`${source.file} is newer than the program, so its lines may have ` +
      "moved.", true),
    source.guessed && notice(`This ${source.file} was found by its name alone, and may not ` +
      "be the program's.", true),
    source.newer === null && make("p.muted.small",
      "Whether the file has changed since the program read it is not known."),
  ];
}

function sourceHeading(finding) {
  if (finding.kind !== "type") {
    return finding.blamed ? "The line to blame" : "Allocated here, with no line of yours to blame";
  }
  return finding.source_of === "code" ? "Its code" : "Where its root is";
}

function sparkline(finding, points) {
  const data = points.map((point, i) => ({x: point.allocated_bytes, y: finding.over_time[i]}));
  const isSuspect = finding.kind === "suspect";
  return chart("Its live bytes over the run", () => ({
    type: "line",
    data: {datasets: [{
      data,
      fill: true,
      borderWidth: 2,
      pointRadius: 1,
      clip: false,
      borderColor: colour(isSuspect ? "alarm" : "muted"),
      backgroundColor: colour(isSuspect ? "alarm-wash" : "grid"),
    }]},
    options: {
      events: [],
      layout: {padding: 3},
      scales: {x: {type: "linear", display: false, bounds: "data"}, y: {display: false, min: 0}},
    },
  }), "chart.spark").element;
}

function siteFacts(site, sites) {
  return [
    `${aboutCount(sites, site.objects)} ${site.objects === 1 ? "object" : "objects"}, led by `,
    code(site.types.join(", ")),
    site.via && [", built through ", code(site.via)], ". ",
    site.inferred_bytes > 0 &&
      `The blame for ${percent(site.inferred_bytes, site.bytes, 0)} of it is inferred. `,
  ];
}

// An address means something only at the report's own moment.
function nextCommand({example}, {moment}) {
  const word = /^[\w:./-]+$/.test(moment) ? moment : `'${moment.replace(/'/g, "'\\''")}'`;
  return example && make("p.command.muted.small", "To check one: ", code(moment === "now"
    ? `provenance trace ${example}` : `provenance trace DIR ${example} --at ${word}`));
}

function findingView(finding, data) {
  const {census, sites} = data;
  const isType = finding.kind === "type";
  const sample = isType ? {exact: true} : sites;
  const tag = {suspect: "Leak suspect", site: "Large site", type: "Large type"}[finding.kind];
  const range = !isType && size(finding.low) !== size(finding.high) &&
    make("div.muted.small", `95% interval: ${size(finding.low)} to ${size(finding.high)}`);
  const paths = make("div", make("h4", "Why it is alive, by the shortest paths"),
    pathsView(finding, sample));
  return make("article.card.finding",
    make("div.top",
      make("div.what",
        make("h3", make(`span.tag.${finding.kind}`, tag), code(finding.name)),
        make("p.muted", isType ? counted(finding.objects, "object") : siteFacts(finding, sites))),
      !isType && sites.points.length > 2 && sparkline(finding, sites.points),
      make("div.amount", make("b", about(sample, size(finding.bytes))),
        make("div.muted.small",
          `${aboutShare(sample, finding.bytes, census.bytes)} of the live heap`), range)),
    finding.source
      ? make("div.columns",
        make("div", make("h4", sourceHeading(finding)), sourceView(finding.source),
          nextCommand(finding, data)),
        paths)
      : paths);
}

function findingsView(data) {
  if (!data.findings.list.length) {
    return notice("Nothing in the heap is live.");
  }
  return [
    make("p.muted", verdict(data), " ", data.sites && sampleNote(data.sites)),
    data.findings.suspects !== null && gapNotice(data.sites),
    data.findings.list.map(finding => findingView(finding, data)),
  ];
}
