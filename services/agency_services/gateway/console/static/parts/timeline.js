// A run's tasks, each with a bar that shows where its time went.

import { duration, moment, number, t } from "../language.js";
import { here } from "../route.js";
import { html } from "../view.js";
import { Empty, Filters, State, Table } from "./basics.js";

const STATES = ["pending", "running", "blocked", "done", "failed", "skipped", "cancelled"];

const partNames = () => ({
  queue: t("Queue"),
  scheduling: t("Scheduling and checks"),
  model: t("Model"),
  tool: t("Tools"),
  code: t("Agent"),
  earlier: t("Failed or earlier attempts"),
  waiting: t("Waiting"),
  items: t("Items"),
  person: t("A person"),
});

function noteOn(row) {
  if (row.wakes) return t("sleeps until {0}", moment(row.wakes));
  return row.stuck ? t("stuck") : row.cached ? t("cached") : row.note;
}

function Bar({ row, from, span }) {
  const said = row.parts.map(([name, ms]) => `${partNames()[name]} ${duration(ms)}`).join(", ");
  const place = { marginLeft: `${(99 * (row.start - from)) / span}%`, width: `${(99 * (row.end - row.start)) / span}%` };
  return html`
    <div class="bar" style=${place} role="img" aria-label=${said || duration(0)} title=${said}>
      ${row.parts.map(([name, ms]) => html`<i class="part ${name}" style=${{ flexGrow: String(ms * 1000) }} />`)}
    </div>`;
}

export function Timeline({ run, query }) {
  const { rows, matching, page_size: size } = run;
  const page = Number(query.page) || 0, timed = rows.filter((row) => row.start);
  const from = Math.min(...timed.map((row) => row.start));
  const span = Math.max(1, ...timed.map((row) => row.end - from));
  const used = new Set(["queue", "scheduling", "model", "tool", ...rows.flatMap((row) => row.parts.map(([name]) => name))]);
  const scale = html`<span class="scale"><span>${t("Timeline")}</span><span>${duration(span)}</span></span>`;
  return html`
    <div class="row spread">
      <h2>
        ${query.items ? t("Items of {0}", query.items) : t("Tasks")}
        ${query.items && html` <a class="small" href=${here({ items: "", page: "" })}>${t("All tasks")}</a>`}
      </h2>
      <${Filters} key=${run.graph.folded && query.node} query=${query} label=${t("Search tasks")} states=${STATES} />
    </div>
    ${rows.length ? html`
      <${Table} label=${t("Tasks")} kind="timeline" heads=${[t("Task"), t("State"), t("Attempts"), t("Time"), scale]}>
        ${rows.map((row) => html`
          <tr key=${row.task_id} class=${row.task_id === query.task ? "chosen" : ""}>
            <th scope="row">
              <span class="mark">${row.critical && html`<span role="img" aria-label=${t("Critical path")}>◆</span>`}</span>
              ${row.parent && html`<span class="mark" role="img" aria-label=${t("Under {0}", row.parent)}>↳</span>`}
              <a href=${here({ task: row.task_id })}>${row.task_id}</a>
              ${row.parent && html` <span class="muted">${row.agent}</span>`}
              ${row.items > 0 && html` <a class="small items" href=${here({ items: row.task_id, page: "", search: "" })}>${t("{0} items", number(row.items))}</a>`}
            </th>
            <td>
              <${State} state=${row.state} />
              <span class="muted"> ${noteOn(row)}</span>
            </td>
            <td>${row.attempts || ""}</td>
            <td>${row.start > 0 && duration(row.end - row.start)}</td>
            <td>${row.start > 0 && html`<${Bar} row=${row} from=${from} span=${span} />`}</td>
          </tr>`)}
      <//>` : html`<${Empty}>${t("No task matches.")}<//>`}
    <div class="row spread">
      <p class="row legend">
        <span><span class="mark">◆</span>${t("Critical path")}</span>
        ${Object.entries(partNames()).filter(([name]) => used.has(name)).map(([name, label]) => html`<span><i class="part ${name}" />${label}</span>`)}
      </p>
      ${matching > size && html`
        <p class="row">
          ${page > 0 && html`<a class="button" href=${here({ page: page - 1 })}>${t("Previous")}</a>`}
          <span class="muted">${t("{0}–{1} of {2}", ...[page * size + 1, page * size + rows.length, matching].map((n) => number(n)))}</span>
          ${(page + 1) * size < matching && html`<a class="button" href=${here({ page: page + 1 })}>${t("Next")}</a>`}
        </p>`}
    </div>`;
}
