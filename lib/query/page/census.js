// The census, to search and to sort.
/* global card, code, count, counted, make, muted, pagedRows, searchBox, share, size, sum, table */
/* exported censusView */

function censusView({census}) {
  const status = make("span.muted", {role: "status"});
  const orders = {
    Live: (a, b) => b.bytes - a.bytes,
    Objects: (a, b) => b.objects - a.objects,
    Type: (a, b) => a.type.localeCompare(b.type),
  };
  const headings = {};
  let order = "Live";
  let matches = null;

  function heading(name) {
    headings[name] = make("button", {
      type: "button",
      click() {
        order = name;
        show();
      },
    }, name);
    return headings[name];
  }
  const view = table([
    {heading: heading("Live"), isNumber: true, cell: row => size(row.bytes)},
    {heading: "Share", isNumber: true, cell: row => share(row.bytes, census.bytes)},
    {heading: heading("Objects"), isNumber: true, cell: row => count(row.objects)},
    {heading: heading("Type"), cell: row => [code(row.type), row.place && muted(` ${row.place}`)]},
  ]);
  const rows = pagedRows(view, 15);

  function show() {
    const found = census.types.filter(row => (
      !matches || matches(row.type) || matches(row.place || "")));
    const total = key => sum(found.map(row => row[key]));
    rows.show(found.sort(orders[order]));
    status.textContent = `${counted(found.length, "type")}: ${size(total("bytes"))} in ` +
      counted(total("objects"), "object");
    for (const [name, button] of Object.entries(headings)) {
      const direction = name === "Type" ? "ascending" : "descending";
      button.parentNode.setAttribute("aria-sort", name === order ? direction : "none");
    }
  }
  show();
  return [
    make("p.muted", "The live objects by type, counted one by one."),
    card(make("div.controls", searchBox("Find a type", test => {
      matches = test;
      show();
    }), status), view.element, rows.more),
  ];
}
