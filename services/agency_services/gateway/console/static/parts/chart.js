// One figure over days, drawn by uPlot, which is loaded only when a chart is shown.

import { language } from "../language.js";
import { html, useEffect, useRef } from "../view.js";

const DAY = 86400;

/** `points` are pairs of an ISO day and a value; `write` makes a value's text. */
export function Chart({ title, points, write }) {
  const holder = useRef();
  useEffect(() => {
    let plot, gone;
    const resizes = new ResizeObserver(([{ contentRect }]) => plot.setSize({ width: contentRect.width, height: 170 }));
    import("../vendor/uplot.js").then(({ default: Plot }) => {
      if (gone) return;
      plot = new Plot(options(Plot, holder.current, write), [
        points.map(([day]) => Date.parse(day) / 1000),
        points.map(([, value]) => value),
      ], holder.current);
      resizes.observe(holder.current);
    });
    return () => {
      gone = true;
      resizes.disconnect();
      plot?.destroy();
    };
  }, [JSON.stringify(points), language, document.documentElement.dataset.theme]);
  const said = points.map(([day, value]) => `${day}: ${value === null ? "–" : write(value)}`).join(", ");
  return html`
    <section class="card">
      <h2>${title}</h2>
      <div class="chart" ref=${holder} role="img" aria-label=${said} title=${said} />
    </section>`;
}

function options(Plot, holder, write) {
  const colour = (name) => getComputedStyle(holder).getPropertyValue(name);
  const axis = { stroke: colour("--muted"), ticks: { show: false }, grid: { stroke: colour("--line"), width: 1 } };
  const day = (seconds) =>
    new Date(seconds * 1000).toLocaleDateString(language, { month: "short", day: "numeric", timeZone: "UTC" });
  return {
    width: holder.clientWidth,
    height: 170,
    legend: { show: false },
    cursor: { show: false },
    scales: {
      x: { time: false, range: (_, first, last) => [Math.min(first, last - 6 * DAY) - DAY / 2, last + DAY / 2] },
      y: { range: (_, __, most) => [0, most * 1.1 || 1] },
    },
    axes: [
      { ...axis, size: 28, grid: { show: false }, incrs: [1, 2, 7, 14, 28, 91, 364].map((days) => days * DAY), values: (_, ticks) => ticks.map(day) },
      { ...axis, size: 68, values: (_, ticks) => ticks.map(write) },
    ],
    series: [{}, { fill: colour("--accent"), paths: Plot.paths.bars({ size: [0.6, 28] }), points: { show: false } }],
  };
}
