// Usage: node memlab.js SNAPSHOT ANSWER. Writes what memlab makes of each node, as JSON.
const fs = require("fs");
const { getFullHeapFromFile } = require("@memlab/heap-analysis");

getFullHeapFromFile(process.argv[2]).then((heap) => {
  const rows = [];
  heap.nodes.forEach((node) => {
    rows.push([node.type, node.name, node.self_size, node.retainedSize]);
  });
  fs.writeFileSync(process.argv[3], JSON.stringify(rows));
});
