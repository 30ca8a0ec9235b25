// The collections, and where the heap's memory goes.
/* global byteAxis, card, chart, colour, count, counted, duration, legend, make, muted, notice,
   pagedRows, share, size, table, ticksEvery */
/* exported collectionsView, memoryView */

function collectionKind(row) {
  return row.compaction ? "compaction" : row.major ? "major" : "minor";
}

function collectionChart(rows, datasets, y, format) {
  const last = rows[rows.length - 1].gc;
  const power = 10 ** Math.floor(Math.log10(Math.max(last / 8, 1)));
  const step = [1, 2, 5, 10].map(factor => factor * power).find(each => each * 8 >= last);
  return {
    type: "line",
    data: {datasets: datasets.map(({label, name, key, only, ...style}) => ({
      label,
      data: rows.filter(row => row[key] !== null && (!only || only(row)))
        .map(row => ({x: row.gc, y: row[key], kind: collectionKind(row)})),
      borderColor: colour(name),
      backgroundColor: colour(name),
      borderWidth: 1.5,
      pointRadius: rows.length > 1 ? 0 : 3,
      ...style,
    }))},
    options: {
      interaction: {mode: "nearest", intersect: false},
      scales: {
        x: {type: "linear", bounds: "data", title: {display: true, text: "collection"},
          ticks: {callback: count}, afterBuildTicks: ticksEvery(step)},
        y,
      },
      plugins: {tooltip: {callbacks: {
        title: ([item]) => `gc:${item.raw.x}, ${item.raw.kind}`,
        label: item => ` ${item.dataset.label}: ${format(item.raw.y)}`,
      }}},
    },
  };
}

function collectionCard(title, rows, datasets, axis, format) {
  return card(make("h4", title),
    chart(title, () => collectionChart(rows, datasets, axis(), format)).element,
    legend(datasets.map(dataset => [dataset.name, dataset.label])));
}

function sizesCard(rows) {
  const most = Math.max(...rows.map(row => Math.max(row.heap_bytes, row.live_bytes)));
  return collectionCard("The heap after each", rows, [
    {label: "the heap's size", name: "series-rest", key: "heap_bytes", order: 2},
    {label: "kept, with any old garbage", name: "series-0", key: "live_bytes", order: 1},
    {label: "a major collection", name: "series-1", key: "live_bytes",
      only: row => row.major, showLine: false, pointRadius: 2.5},
  ], () => byteAxis(most, "bytes"), size);
}

function pausesCard(rows) {
  const dots = {key: "elapsed_ns", showLine: false};
  return collectionCard("Pauses, in the recorded run", rows, [
    {label: "major", name: "series-1", only: row => row.major, pointRadius: 2.5, ...dots},
    {label: "other", name: "series-0", only: row => !row.major, pointRadius: 1, ...dots},
  ], () => ({min: 0, title: {display: true, text: "elapsed"}, ticks: {callback: duration}}),
  duration);
}

function generationsTable(generations) {
  const view = table([
    {heading: "Generation", isNumber: true, cell: row => String(row.generation)},
    {heading: "Collections", isNumber: true, cell: row => count(row.collections)},
    {heading: "Elapsed", isNumber: true, cell: row => duration(row.elapsed_ns)},
    {heading: "Longest pause", isNumber: true, cell: row => duration(row.max_pause_ns)},
    {heading: "", cell: () => null},
  ]);
  view.body.append(...generations.map(view.row));
  return view.element;
}

function collectionsTable(rows) {
  const view = table([
    {heading: "Moment", isNumber: true, cell: row => `gc:${row.gc}`},
    {heading: "Kind", isNumber: true, cell: collectionKind},
    {heading: "Kept", isNumber: true, cell: row => size(row.live_bytes)},
    {heading: "Copied", isNumber: true, cell: row => size(row.copied_bytes)},
    {heading: "Heap", isNumber: true, cell: row => size(row.heap_bytes)},
    {heading: "Pause", isNumber: true, cell: row => duration(row.elapsed_ns)},
    {heading: "", cell: () => null},
  ]);
  const paged = pagedRows(view, 20);
  paged.show(rows);
  return make("details.more", make("summary", "List the collections"), view.element, paged.more);
}

function collectionsView({collections}) {
  const rows = collections.rows;
  if (!rows.length) {
    return notice("The run had no collection.");
  }
  const isTimed = rows.some(row => row.elapsed_ns !== null);
  return [
    make("p.muted", `The whole run had ${counted(collections.collections, "collection")}, and ` +
      `allocated ${size(collections.allocated_bytes)}. The sizes are the runtime's own. `,
    isTimed ? "A time may include the cost of recording." : "How long each took is not known."),
    isTimed ? make("div.columns", sizesCard(rows), pausesCard(rows)) : sizesCard(rows),
    card(generationsTable(collections.generations), collectionsTable(rows)),
  ];
}

function memoryView({memory, collections}) {
  const view = table([
    {heading: "Bytes", isNumber: true, cell: part => size(part.bytes)},
    {heading: "Share", isNumber: true, cell: part => share(part.bytes, memory.heap_bytes)},
    {heading: "Part", cell: part => [part.name, part.meaning && muted(`: ${part.meaning}`)]},
  ]);
  view.body.append(...memory.parts.sort((a, b) => b.bytes - a.bytes).map(view.row));
  return [
    make("p.muted", `At this moment the heap takes ${size(memory.heap_bytes)}.`,
      memory.external_bytes > 0 &&
        ` Live objects own another ${size(memory.external_bytes)} outside it.`),
    card(view.element),
    !collections && memory.generations.length > 0 && card(generationsTable(memory.generations)),
  ];
}
