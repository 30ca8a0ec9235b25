// The paths from the roots to a finding's objects.
/* global aboutShare, address, code, count, counted, make, muted, notice, sum */
/* exported rootWords, pathsView */

function rootWords(root) {
  const name = root.name ? [" ", code(root.name)] : null;
  const lead = `${root.name} at `;
  const place = root.place && root.place.startsWith(lead)
    ? root.place.slice(lead.length) : root.place;
  return [root.kind, name, place && place !== root.name && muted(` (${place})`)];
}

function foldWords(line) {
  const names = line.type_count > line.types.length ? [...line.types, "…"] : line.types;
  if (!line.period) {
    return [`${counted(line.length, "step")} in no fixed order, through `, code(names.join(", "))];
  }
  const round = names.join(" → ");
  return [make("b", `${count(Math.floor(line.length / line.period))} × `),
    code(line.period > 1 ? `(${round})` : round)];
}

function stepView(line) {
  if (line.hidden) {
    return make("li", muted(`${counted(line.hidden, "more step")}, left out here`));
  }
  return make("li", address(line.address),
    line.types ? foldWords(line) : code(line.type),
    muted(line.name && ` (${line.name})`,
      line.field && `, ${line.types ? "out by " : ""}${line.field}`,
      line.place && `, in ${line.place}`),
    line.conservative && [" ", make("span.tag", "the pointer to it may be stale")]);
}

function wayView(path, index, shareOf, namesType) {
  const last = path.lines[path.lines.length - 1];
  const type = last.type || (last.period === 1 ? last.types[0] : null);
  const {kind, name} = path.root;
  const lengths = path.shortest < path.longest && make("p.muted.small",
    `Paths like this one have ${count(path.shortest)} to ${count(path.longest)} steps.`);
  return make("details.way", index ? {} : {open: ""},
    make("summary", make("b", shareOf(path.bytes)), " is", namesType && type && [" ", code(type)],
      path.roots > 1 ? ` under ${count(path.roots)} roots like ` : " under ", kind,
      name && [" ", code(name)]),
    make("ol.path", make("li", rootWords(path.root)), path.lines.map(stepView)), lengths);
}

// `sample` is what the finding's figures rest on.
function pathsView(finding, sample) {
  if (finding.no_paths) {
    return notice(finding.no_paths, true);
  }
  const shareOf = bytes => aboutShare(sample, bytes, finding.path_bytes);
  const others = finding.ways - finding.paths.length;
  const rest = finding.path_bytes - sum(finding.paths.map(path => path.bytes));
  return [
    finding.paths.map((path, index) => wayView(path, index, shareOf, finding.kind !== "type")),
    others > 0 && make("p.muted.small",
      `${shareOf(rest)} is held in ${counted(others, "other way")}, left out here.`),
  ];
}
