// The page's building blocks. A string only ever becomes a text node, and is never parsed as HTML.
/* global count, percent */
/* exported make, code, muted, address, notice, card, toggle, searchBox, share, table, pagedRows */

// make("td.number", {title: "…"}, child, …). Children may be nested arrays, and null is skipped.
function make(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (children[0] && children[0].constructor === Object) {
    for (const [name, value] of Object.entries(children.shift())) {
      if (typeof value === "function") {
        element.addEventListener(name, value);
      } else {
        element.setAttribute(name, value);
      }
    }
  }
  element.append(...children.flat(Infinity).filter(child => child));
  return element;
}

function code(text) {
  return make("code", text);
}

function muted(...children) {
  return make("span.muted", children);
}

function address(text) {
  return text && make("code.address", text);
}

// The queries' warnings mark code with backquotes.
function notice(text, isWarning = false) {
  return make(isWarning ? "p.notice.warning" : "p.notice",
    text.split(/`([^`]+)`/).map((piece, index) => (index % 2 ? code(piece) : piece)));
}

function card(...children) {
  return make("div.card", children);
}

// A row of buttons, one of which is pressed. It starts at the first, without calling `choose`.
function toggle(labels, choose) {
  const buttons = labels.map((label, index) => make("button", {
    type: "button",
    "aria-pressed": index === 0,
    click() {
      buttons.forEach((button, each) => button.setAttribute("aria-pressed", each === index));
      choose(index);
    },
  }, label));
  return make("span.switch", buttons);
}

// Gives `search` a test for text, or null when the box is empty.
function searchBox(label, search) {
  return make("input", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    input(event) {
      const wanted = event.target.value.trim().toLowerCase();
      search(wanted ? text => text.toLowerCase().includes(wanted) : null);
    },
  });
}

function share(part, whole) {
  const fill = make("span.fill");
  fill.style.width = `${whole ? Math.min(100 * part / whole, 100) : 0}%`;
  return make("span.share", make("span.figure", percent(part, whole)), make("span.track", fill));
}

// `columns` are {heading, isNumber, cell(row)}. Gives the table, its body, and a maker of rows.
function table(columns) {
  const cell = (tag, column, content) => make(column.isNumber ? `${tag}.number` : tag, content);
  const body = make("tbody");
  const head = make("thead", make("tr", columns.map(each => cell("th", each, each.heading))));
  return {
    element: make("table", head, body),
    body,
    row: item => make("tr", columns.map(each => cell("td", each, each.cell(item)))),
  };
}

// Shows a table's first rows, with a button for more. Gives that button, and `show(items)`.
function pagedRows(view, first) {
  const more = make("button.more", {type: "button", click: () => extend(500)});
  let waiting = [];
  function extend(number) {
    view.body.append(...waiting.splice(0, number).map(view.row));
    more.textContent = `Show more (${count(waiting.length)} left)`;
    more.hidden = !waiting.length;
  }
  function show(items) {
    waiting = [...items];
    view.body.replaceChildren();
    extend(first);
  }
  return {more, show};
}
