// What the charts share: their frame, the theme's colours, and axes of bytes.
/* global Chart, make, notice */
/* exported colour, chart, redrawCharts, ticksEvery, byteAxis, legend */

const charts = [];

function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

// `describe(frame)` gives Chart.js's configuration, and is called afresh for each `redraw()`.
function chart(label, describe, className = "chart") {
  if (typeof Chart === "undefined") {
    const element = className === "chart" ? notice("This build draws no charts.") : null;
    return {element, redraw() {}};
  }
  const canvas = make("canvas", {role: "img", "aria-label": label});
  const element = make(`div.${className}`, canvas);
  let drawn = null;
  function redraw() {
    if (drawn) {
      drawn.destroy();
    }
    drawn = new Chart(canvas, describe(element));
  }
  charts.push(redraw);
  return {element, redraw};
}

function redrawCharts() {
  if (!charts.length) {
    return;
  }
  Object.assign(Chart.defaults, {
    animation: false,
    maintainAspectRatio: false,
    color: colour("muted"),
    borderColor: colour("grid"),
  });
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  Chart.defaults.plugins.legend.display = false;
  Chart.registry.getPlugin("tooltip").positioners.pointer = (items, position) => position;
  charts.forEach(redraw => redraw());
}

// For an axis's `afterBuildTicks`. Chart.js's own would divide fixed bounds evenly.
function ticksEvery(step) {
  return axis => {
    axis.ticks = [];
    for (let value = Math.ceil(axis.min / step) * step; value <= axis.max; value += step) {
      axis.ticks.push({value});
    }
  };
}

// Its ticks are round in KiB and MiB.
function byteAxis(most, title, more = {}) {
  const stepSize = 2 ** Math.max(Math.ceil(Math.log2(most / 7)), 0);
  const power = Math.min(Math.floor(Math.log2(stepSize * 4) / 10), 4);
  const unit = ["B", "KiB", "MiB", "GiB", "TiB"][power];
  return {
    type: "linear",
    min: 0,
    title: {display: true, text: title},
    ticks: {stepSize, callback: bytes => (bytes ? `${bytes / 1024 ** power} ${unit}` : "0")},
    afterBuildTicks: ticksEvery(stepSize),
    ...more,
  };
}

// `entries` are pairs of a colour's name and a label.
function legend(entries) {
  return make("div.legend", entries.map(([name, label]) => {
    const swatch = make("span.swatch");
    swatch.style.background = `var(--${name})`;
    return make("span", swatch, label);
  }));
}
