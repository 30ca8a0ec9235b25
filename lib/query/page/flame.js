// The flame graphs, as floating bars. Each stack has the type that it made at its inner end.
/* global about, card, chart, colour, counted, legend, make, muted, percent, sampleNote, searchBox,
   size, sum, toggle */
/* exported flameView */

const ROW_HEIGHT = 22;

// Gives the root. The boxes come largest first, and each after its parent.
function layOutFlame(graph, list, name) {
  const root = {name, kind: "unknown", parent: null, depth: 0, start: 0, next: 0, children: []};
  const boxes = [];
  for (const box of list) {
    const parent = box.parent === null ? root : boxes[box.parent];
    const placed = {...box, parent, depth: parent.depth + 1, start: parent.next, children: []};
    placed.next = placed.start;
    parent.next += box.bytes;
    parent.children.push(placed);
    boxes.push(placed);
  }
  return Object.assign(root, {bytes: Math.max(graph.bytes, root.next), samples: graph.samples});
}

// The box, its callers, and whatever under it is wide enough to see.
function boxesAround(focus) {
  const boxes = [focus];
  for (const box of boxes) {
    boxes.push(...box.children.filter(child => child.bytes > focus.bytes / 2000));
  }
  for (let box = focus.parent; box; box = box.parent) {
    boxes.unshift(box);
  }
  return boxes;
}

// A stack counts once, however many of its frames match.
function matchedBytes(box, matches) {
  return box.parent && matches(box.name)
    ? box.bytes : sum(box.children.map(child => matchedBytes(child, matches)));
}

const flameLabels = {
  id: "labels",
  afterDatasetsDraw(drawn) {
    const context = drawn.ctx;
    context.save();
    context.font = `11px ${colour("mono")}`;
    context.fillStyle = colour("text");
    context.textBaseline = "middle";
    const letter = context.measureText("m").width;
    drawn.getDatasetMeta(0).data.forEach((bar, index) => {
      const width = bar.x - bar.base - 10;
      const room = Math.floor(width / letter);
      const name = drawn.data.datasets[0].data[index].name;
      if (room > 3) {
        context.fillText(name.length > room ? `${name.slice(0, room - 1)}…` : name,
          bar.base + 5, bar.y + 1, width);
      }
    });
    context.restore();
  },
};

function flameChart({graph, root, focus, matches}, frame, zoom) {
  const boxes = boxesAround(focus);
  const rows = Math.max(...boxes.map(box => box.depth)) + 1;
  const [left, right] = [focus.start, focus.start + focus.bytes];
  const fills = {};
  const fill = kind => fills[kind] || (fills[kind] = colour(`flame-${kind}`));
  const boxOf = item => boxes[item.dataIndex];
  frame.style.height = `${Math.max(rows, 4) * ROW_HEIGHT}px`;
  return {
    type: "bar",
    data: {datasets: [{
      data: boxes.map(box => ({
        x: [Math.max(box.start, left), Math.min(box.start + box.bytes, right)],
        y: box.depth,
        name: box.name,
      })),
      backgroundColor: boxes.map(box => (
        fill(matches && box.parent && matches(box.name) ? "match" : box.kind))),
      barThickness: ROW_HEIGHT - 1,
      borderColor: colour("card"),
      borderWidth: {right: 1},
      borderSkipped: false,
      inflateAmount: 0,
      grouped: false,
    }]},
    options: {
      indexAxis: "y",
      scales: {
        x: {display: false, min: left, max: right},
        y: {type: "linear", display: false, reverse: true, offset: false, min: -0.5,
          max: Math.max(rows, 4) - 0.5},
      },
      onHover(event, [bar], drawn) {
        drawn.canvas.style.cursor = bar ? "pointer" : "";
      },
      // A chart cannot be destroyed while it handles an event.
      onClick: (event, [bar]) => bar && setTimeout(zoom, 0, boxes[bar.index]),
      plugins: {tooltip: {
        position: "pointer",
        displayColors: false,
        callbacks: {
          title: ([item]) => boxOf(item).name,
          label: item => `${about(graph, size(boxOf(item).bytes))}, ` +
            `${percent(boxOf(item).bytes, root.bytes)} of all, ` +
            `from ${counted(boxOf(item).samples, "traced object")}`,
        },
      }},
    },
    plugins: [flameLabels],
  };
}

function flameView({flame}) {
  const state = {population: "allocated", direction: "from_callers", matches: null};
  const status = make("p.small", {role: "status"});
  const reset = make("button", {type: "button", click: () => zoom(state.root)}, "Zoom out");
  const bars = chart("The flame graph", frame => flameChart(state, frame, zoom));

  function describe() {
    const {graph, root, focus, matches} = state;
    reset.disabled = focus === root;
    status.replaceChildren(make("span",
      make("b", about(graph, size(focus.bytes))), `: ${focus.name}. `,
      matches && `Matches in the whole graph: ${about(graph, size(matchedBytes(root, matches)))}. `,
      muted(sampleNote(graph))));
  }
  function change(changes) {
    Object.assign(state, changes);
    describe();
    bars.redraw();
  }
  function zoom(focus) {
    change({focus});
  }
  function pick(choice) {
    const {population, direction} = {...state, ...choice};
    const graph = flame[population];
    const root = layOutFlame(graph, graph[direction], `everything ${population}`);
    return {population, direction, graph, root, focus: root};
  }
  function chooser(key, labels) {
    return toggle(Object.values(labels),
      index => change(pick({[key]: Object.keys(labels)[index]})));
  }

  Object.assign(state, pick({}));
  describe();
  return [
    make("p.muted", "The stacks that allocated, each as wide as its bytes. A tail call may leave " +
      "no frame, and lazy data is under the code that forced it. Click to zoom."),
    card(make("div.controls",
      flame.live && chooser("population", {allocated: "All allocated", live: "Still live"}),
      chooser("direction", {from_callers: "Callers first", from_types: "Types first"}),
      searchBox("Find a function or a type", matches => change({matches})), reset),
    status, make("div.scroller", bars.element),
    legend([["flame-own", "your code"], ["flame-code", "other code"],
      ["flame-type", "the type allocated"]])),
  ];
}
