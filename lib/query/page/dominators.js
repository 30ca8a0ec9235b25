// The dominator tree. A row's children are made when it is first opened.
/* global address, card, code, count, make, muted, rootWords, share, size, sum, table */
/* exported dominatorsView */

const ROWS_AT_ONCE = 10;

// Gives the whole heap as the root. The rows come largest first, and each after its parent.
function linkRows(rows, census) {
  const root = {bytes: census.bytes, below_bytes: census.bytes, depth: -1, children: []};
  const linked = [];
  for (const row of rows) {
    const parent = row.parent === null ? root : linked[row.parent];
    linked.push({...row, depth: parent.depth + 1, children: []});
    parent.children.push(linked[linked.length - 1]);
  }
  return root;
}

function dominatorWords(row) {
  const isGroup = row.count > 1;
  return [
    isGroup && make("b", `${count(row.count)} × `), code(row.type),
    row.root && make("span.muted.small", ", held by ", rootWords(row.root)),
    row.preview && make("code.preview", {title: row.preview}, isGroup && "such as ", row.preview),
  ];
}

// The rows under one, from its child `first` on. Its own size is left out if that is slight.
function rowsUnder(row, first) {
  const depth = row.depth + 1;
  const bytesOf = rows => sum(rows.map(each => each.bytes));
  const shown = row.children.slice(first, first + ROWS_AT_ONCE);
  const later = row.children.slice(first + ROWS_AT_ONCE);
  if (first) {
    return [...shown, ...later];
  }
  const own = [row.count > 1 ? "each " : "the ", code(row.type),
    " itself, and any inner cells"];
  return [
    ...shown,
    {depth, bytes: bytesOf(later), more: later.length, of: row},
    {depth, bytes: row.below_bytes - bytesOf(row.children), note: "not listed"},
    row.below_bytes < row.bytes * 0.999 && {depth, bytes: row.bytes - row.below_bytes, note: own},
  ].filter(each => each && each.bytes > 0);
}

function dominatorsView({dominators, census}) {
  const root = linkRows(dominators.rows, census);
  const view = table([
    {heading: "Retained", isNumber: true, cell: row => size(row.bytes)},
    {heading: "Share", isNumber: true, cell: row => share(row.bytes, census.bytes)},
    {heading: "Objects", isNumber: true, cell: row => row.objects && count(row.objects)},
    {heading: "Object", cell: branch},
    {heading: "Example", isNumber: true, cell: row => address(row.address)},
  ]);

  function elementsOf(rows) {
    return rows.map(row => {
      row.element = view.row(row);
      row.element.dataset.depth = row.depth;
      return row.element;
    });
  }
  function setOpen(row, isOpen) {
    const next = () => row.element.nextElementSibling;
    row.element.querySelector("button").setAttribute("aria-expanded", isOpen);
    if (isOpen) {
      row.element.after(...elementsOf(rowsUnder(row, 0)));
    }
    while (!isOpen && next() && Number(next().dataset.depth) > row.depth) {
      next().remove();
    }
  }
  function opener(row) {
    return make("button", {
      type: "button",
      "aria-label": "What it retains",
      "aria-expanded": false,
      click: event => setOpen(row, event.target.getAttribute("aria-expanded") === "false"),
    });
  }
  function words(row) {
    if (!row.more) {
      return row.note ? muted(row.note) : dominatorWords(row);
    }
    const click = () => row.element.replaceWith(...elementsOf(rowsUnder(row.of, ROWS_AT_ONCE)));
    return make("button.small", {type: "button", click}, `Show ${count(row.more)} more`);
  }
  function branch(row) {
    const element = make("div.branch", row.below_bytes ? opener(row) : make("span"),
      make("div", words(row)));
    element.style.paddingLeft = `${row.depth * 16}px`;
    return element;
  }

  view.body.append(...elementsOf(rowsUnder(root, 0)));
  // It opens as far down as one row has a large part of the heap.
  let row = root.children[0];
  for (; row && row.below_bytes && row.depth < 6 && row.bytes > census.bytes / 4;
    row = row.children[0]) {
    setOpen(row, true);
  }
  return [
    make("p.muted", "What would be freed if an object were gone. Small objects of one type share " +
      "a row, and the inner cells of a list or a tree count with its first."),
    card(view.element),
  ];
}
