// A plan's graph. The layout is dagre's, and is redone only when the shape changes.

import { number, t } from "../language.js";
import { Graph as Layout, layout } from "../vendor/dagre.js";
import { html, useMemo } from "../view.js";
import { Empty, stateNames } from "./basics.js";

const HEIGHT = 54, LONGEST = 26;
const shorten = (text) => (text.length > LONGEST ? `${text.slice(0, LONGEST - 1)}…` : text);

function arrange({ nodes, edges }) {
  const places = new Layout().setGraph({ rankdir: "LR", nodesep: 18, ranksep: 36, marginx: 6, marginy: 8 });
  const index = new Map(nodes.map((node, place) => [node.id, `n${place}`]));
  for (const { id } of nodes) {
    places.setNode(index.get(id), { width: Math.max(140, 26 + 8 * shorten(id).length), height: HEIGHT });
  }
  for (const [from, to] of edges) places.setEdge(index.get(from), index.get(to), {});
  layout(places);
  return {
    size: places.graph(),
    box: (id) => places.node(index.get(id)),
    points: (from, to) => places.edge(index.get(from), index.get(to)).points,
  };
}

function curve(from, points, to) {
  const stops = [
    { x: from.x + from.width / 2, y: from.y },
    ...points.slice(2, -2).filter((_, place) => place % 2 === 0),
    { x: to.x - to.width / 2 - 2, y: to.y },
  ];
  return stops.map(({ x, y }, place) => {
    const before = stops[place - 1], middle = before && (before.x + x) / 2;
    return before ? `C${middle} ${before.y} ${middle} ${y} ${x} ${y}` : `M${x} ${y}`;
  }).join("");
}

function caption(node) {
  const count = "count" in node &&
    (node.state ? `${number(node.ended)}/${number(node.count)}` : `× ${number(node.count)}`);
  const notes = [count || (node.each && t("for each")), node.review && t("reviewed"), node.approval && t("approval")];
  const said = [stateNames()[node.state], ...notes].filter(Boolean);
  return shorten(said.join(" · ") || (node.capability === node.id ? t("Task") : node.capability));
}

/** `link` gives a node's address; without it the graph is only a picture. */
export function Graph({ graph, link, chosen }) {
  const { nodes, edges } = graph;
  const shape = JSON.stringify([nodes.map((node) => node.id), edges]);
  const places = useMemo(() => nodes.length && arrange(graph), [shape]);
  if (!places) return html`<${Empty}>${t("This plan is too large to draw.")}<//>`;
  const { width, height } = places.size;
  const critical = new Set(nodes.filter((node) => node.critical).map((node) => node.id));
  const drawn = nodes.map((node) => {
    const box = places.box(node.id);
    const body = html`
      <g class="node ${node.state} ${node.id === chosen ? "chosen" : ""}"
        transform="translate(${box.x - box.width / 2} ${box.y - HEIGHT / 2})">
        ${node.id.length > LONGEST && html`<title>${node.id}</title>`}
        ${(node.each || "count" in node) && html`<rect x="4" y="4" width=${box.width} height=${HEIGHT} rx="8" />`}
        <rect width=${box.width} height=${HEIGHT} rx="8" />
        <text class="name" x="12" y="23">${shorten(node.id)}</text>
        <text class="caption" x="12" y="41">${caption(node)}</text>
      </g>`;
    return link ? html`<a key=${node.id} href=${link(node)}>${body}</a>` : body;
  });
  return html`
    <div class="scroll graph" role="group" aria-label=${t("Graph")} tabindex="0">
      <svg viewBox="0 0 ${width} ${height}" style=${{ maxWidth: `${width}px`, minWidth: `${0.72 * width}px` }}>
        <marker id="arrow" viewBox="0 0 8 8" refX="7" refY="4" markerWidth="8" markerHeight="8"
          markerUnits="userSpaceOnUse" orient="auto"><path d="M0 0 8 4 0 8z" /></marker>
        ${edges.map(([from, to]) => html`
          <path class="edge ${critical.has(from) && critical.has(to) ? "critical" : ""}" marker-end="url(#arrow)"
            d=${curve(places.box(from), places.points(from, to), places.box(to))} />`)}
        ${drawn}
      </svg>
    </div>
    ${graph.folded && html`<p class="muted">${t("The tasks of each capability are drawn as one.")}</p>`}`;
}
