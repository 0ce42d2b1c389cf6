// One figure over days, drawn by uPlot, which is loaded only when a chart is shown.

import { language } from "../language.js";
import { html, useEffect, useRef } from "../view.js";

const DAY = 864e5;
const WHOLE_STEPS = [...Array(9).keys()].flatMap((power) => [1, 2, 5].map((step) => step * 10 ** power));

/** `points` are pairs of an ISO day and a value; `write` makes a value's text. A `whole` axis has no fractions. */
export function Chart({ title, points, write, whole = false }) {
  const holder = useRef();
  useEffect(() => {
    let plot, gone;
    const days = points.map(([day]) => Date.parse(day) / DAY), values = points.map(([, value]) => value);
    const resizes = new ResizeObserver(([{ contentRect }]) => plot.setSize({ width: contentRect.width, height: 170 }));
    import("../vendor/uplot.js").then(({ default: Plot }) => {
      if (gone) return;
      plot = new Plot(options(Plot, holder.current, days, write, whole), [days, values], holder.current);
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

function options(Plot, holder, days, write, whole) {
  // A canvas cannot read the style sheet, so its holder carries the colours.
  const { color, borderTopColor, outlineColor } = getComputedStyle(holder);
  const axis = { stroke: color, ticks: { show: false }, grid: { stroke: borderTopColor, width: 1 } };
  const day = (number) =>
    new Date(number * DAY).toLocaleDateString(language, { month: "numeric", day: "numeric", timeZone: "UTC" });
  return {
    width: holder.clientWidth,
    height: 170,
    legend: { show: false },
    cursor: { show: false },
    scales: {
      x: { time: false, range: () => [Math.min(days[0], days.at(-1) - 6) - 0.5, days.at(-1) + 0.5] },
      y: { range: (_, __, most) => [0, most * 1.1 || 1] },
    },
    axes: [
      { ...axis, size: 28, grid: { show: false }, incrs: [1, 2, 7, 14, 28, 91, 364], values: (_, ticks) => ticks.map(day) },
      { ...axis, size: 64, ...(whole && { incrs: WHOLE_STEPS }), values: (_, ticks) => ticks.map(write) },
    ],
    series: [{}, { fill: outlineColor, paths: Plot.paths.bars({ size: [0.6, 28] }), points: { show: false } }],
  };
}
