// The live heap over time, by site and by type, and the table of sites.
/* global about, aboutCount, address, byteAxis, card, chart, code, colour, count, legend, make,
   muted, notice, pagedRows, sampleNote, share, size, sum, table, toggle */
/* exported overTimeView, sitesView */

const BANDS = 8;
const NOT_FOUND = "(allocation not found)";

function bandsOf(series, points) {
  const visible = Math.max(...points.map(point => point.bytes)) / 200;
  const bands = series.filter(band => Math.max(...band.bytes) >= visible).slice(0, BANDS).map(
    (band, index) => ({...band, name: band.name || NOT_FOUND, colour: `series-${index}`}));
  // Each figure was rounded by itself.
  const rest = points.map((point, i) => point.bytes - sum(bands.map(band => band.bytes[i])))
    .map(bytes => bytes > BANDS ? bytes : 0);
  return rest.some(bytes => bytes)
    ? [...bands, {name: "all others", bytes: rest, colour: "series-rest"}] : bands;
}

function stackedChart(bands, points) {
  return {
    type: "line",
    data: {datasets: bands.map((band, index) => ({
      label: band.name,
      data: points.map((point, i) => ({x: point.allocated_bytes, y: band.bytes[i]})),
      fill: index ? "-1" : "origin",
      backgroundColor: `${colour(band.colour)}c0`,
      borderColor: colour(band.colour),
      borderWidth: 1,
      pointRadius: index === bands.length - 1 ? 2 : 0,
    }))},
    options: {
      interaction: {mode: "index", intersect: false},
      scales: {
        x: byteAxis(points[points.length - 1].allocated_bytes, "allocated so far",
          {max: points[points.length - 1].allocated_bytes}),
        y: byteAxis(Math.max(...points.map(point => point.bytes)), "live, estimated",
          {stacked: true}),
      },
      plugins: {tooltip: {
        itemSort: (a, b) => b.datasetIndex - a.datasetIndex,
        callbacks: {
          title([item]) {
            const point = points[item.dataIndex];
            return `After collection ${count(point.gc)}: ≈ ${size(point.bytes)} live`;
          },
          label: item => ` ≈ ${size(item.raw.y)}  ${item.dataset.label}`,
        },
      }},
    },
  };
}

function overTimeView({sites}) {
  const points = sites.points;
  if (points.length < 2) {
    return notice("The heap was measured at no earlier moment, so there is nothing to draw.");
  }
  const views = [sites.by_site, sites.by_type].map(series => bandsOf(series, points));
  const key = make("div");
  let bands;
  function choose(index) {
    bands = views[index];
    key.replaceChildren(legend(bands.map(band => [band.colour, code(band.name)])));
  }
  choose(0);
  const area = chart("The live heap over time", () => stackedChart(bands, points));
  return [
    make("p.muted", `Estimates from a sample, at ${count(points.length)} moments up to this ` +
      "one. The lines between them are not measured. A type is what an object was made as."),
    card(make("div.controls", toggle(["By site", "By type"], index => {
      choose(index);
      area.redraw();
    })), area.element, key),
  ];
}

function sitesView({sites}) {
  const view = table([
    {heading: "Live", isNumber: true, cell: site => about(sites, size(site.bytes))},
    {heading: "95% interval", isNumber: true,
      cell: site => muted(site.low < site.high ? `${size(site.low)} – ${size(site.high)}` : "–")},
    {heading: "Share", isNumber: true, cell: site => share(site.bytes, sites.bytes)},
    {heading: "Objects", isNumber: true, cell: site => aboutCount(sites, site.objects)},
    {heading: "Site", cell: site => [code(site.name || NOT_FOUND), " ",
      site.growing && make("span.tag.suspect", "growing"),
      make("div.muted.small", site.types.join(", "))]},
    {heading: "Example", isNumber: true, cell: site => address(site.example)},
  ]);
  const rows = pagedRows(view, 8);
  rows.show(sites.list);
  return [
    make("p.muted", `The live heap, by the line to blame. ${sampleNote(sites)}`),
    card(view.element, rows.more),
  ];
}
