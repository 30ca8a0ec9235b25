// Numbers, as the text answers write them.
/* exported count, counted, size, percent, duration, about, aboutCount, aboutShare, sum,
   sampleNote */

function count(number) {
  return Math.round(number).toLocaleString("en-US");
}

function counted(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

function size(bytes) {
  const units = ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
  if (bytes < 1024) {
    return `${Math.round(bytes)} B`;
  }
  let amount = bytes / 1024;
  let unit = 0;
  for (; amount >= 1023.95; unit++) {
    amount /= 1024;
  }
  return `${(Math.floor(amount * 10 + 0.5) / 10).toFixed(1)} ${units[unit]}`;
}

// Rounding never turns a part into all or nothing.
function percent(part, whole, digits = 1) {
  const share = whole ? 100 * part / whole : 0;
  const least = 10 ** -digits;
  if (share > 0 && share < least) {
    return `<${least.toFixed(digits)}%`;
  }
  return share < 100 && share > 100 - least
    ? `>${(100 - least).toFixed(digits)}%` : `${share.toFixed(digits)}%`;
}

function duration(ns) {
  if (ns === null) {
    return "not known";
  }
  const [scale, unit] = ns >= 1e9 ? [1e9, "s"] : ns >= 1e6 ? [1e6, "ms"] : [1e3, "µs"];
  return ns ? `${Number((ns / scale).toPrecision(3))} ${unit}` : "0";
}

// Marks a figure that comes from a sample.
function about(sample, figure) {
  return sample.exact ? figure : `≈ ${figure}`;
}

function aboutCount(sample, number) {
  return about(sample, count(sample.exact ? number : Number(number.toPrecision(3))));
}

function aboutShare(sample, part, whole) {
  return sample.exact ? percent(part, whole, 0) : `≈ ${Math.round(100 * part / whole)}%`;
}

function sum(numbers) {
  return numbers.reduce((total, number) => total + number, 0);
}

function sampleNote(sample) {
  return sample.exact
    ? `From all ${counted(sample.samples, "object")}.`
    : `Figures marked ≈ are estimates, from ${counted(sample.samples, "traced object")}.`;
}
