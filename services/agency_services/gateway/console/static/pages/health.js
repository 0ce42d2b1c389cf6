// How the agents have fared in recent runs.

import { useLive } from "../api.js";
import { dollars, duration, moment, number, t } from "../language.js";
import { Empty, Pairs, Pending, Problem, Table } from "../parts/basics.js";
import { Chart } from "../parts/chart.js";
import { requestKinds, Since } from "../parts/request.js";
import { adjust, here, runLink, withQuery } from "../route.js";
import { html, useEffect, useRef } from "../view.js";

const percent = (share) => number(share, { style: "percent", maximumFractionDigits: 1 });
const time = (ms) => (ms === null ? "–" : duration(ms));
const total = (counts) => Object.values(counts).reduce((sum, count) => sum + count, 0);

export function HealthPage({ query }) {
  const { data, error } = useLive(withQuery("health", { runs: query.runs }), 15_000);
  return html`
    <div class="row spread">
      <h1>${t("Health")}</h1>
      <select aria-label=${t("Runs")} value=${query.runs ?? "100"} onChange=${({ target }) => adjust({ runs: target.value })}>
        ${[20, 100, 1000].map((count) => html`<option value=${count}>${t("The last {0} runs", number(count))}</option>`)}
      </select>
    </div>
    ${data ? html`<${Problem} error=${error} /><${Health} health=${data} query=${query} />` : html`<${Pending} error=${error} />`}`;
}

function Health({ health, query }) {
  const agents = Object.entries(health.agents).sort(([, a], [, b]) => b.failed - a.failed || b.tasks - a.tasks);
  const chosen = Object.hasOwn(health.days, query.agent) ? query.agent : agents[0]?.[0];
  const detail = useRef();
  // The table of agents is further down than what its figures lead to.
  useEffect(() => {
    if (query.agent) detail.current?.scrollIntoView();
  }, [query.agent]);
  const latest = (guard) => Object.values(health.errors).flat().find((error) => error.guard === guard);
  const trips = (count, error) => (error ? html`<a href=${runLink(error.run_id, { task: error.task_id })}>${number(count)}</a>` : number(count));
  const chart = (title, value, write, whole) => html`
    <${Chart} title=${title} write=${write} whole=${whole}
      points=${Object.entries(health.days[chosen]).map(([day, tally]) => [day, value(tally)])} />`;
  const heads = [t("Agent"), t("Tasks"), t("Failure rate"), t("Retries"), t("Median time"), t("95th percentile"), t("Tokens"), t("Cost")];
  const runs = (state, count = health.runs[state] ?? 0) => html`<a href=${withQuery("#/runs", { state })}>${number(count)}</a>`;
  const section = (title, none, pairs) => html`
    <section class="card"><h2>${title}</h2>${pairs.length ? html`<${Pairs} pairs=${pairs} />` : html`<${Empty}>${none}<//>`}</section>`;
  return html`
    <${Pairs} kind="tiles" pairs=${[
      [t("Runs"), runs("", total(health.runs))],
      [t("Failed"), runs("failed")],
      [t("Blocked"), runs("blocked")],
      [t("Tokens"), number(health.tokens)],
      [t("Cost"), dollars(health.cost)],
    ]} />
    <p class="muted">
      ${health.since && t("Since {0}.", moment(health.since))}
      ${health.left_out > 0 && ` ${t("Left out, as too large to read: {0}.", number(health.left_out))}`}
    </p>
    <div class="cards three">
      ${section(t("Stuck tasks"), t("No task is stuck."), health.stuck.map((task) => [
        html`<a href=${runLink(task.run_id, { task: task.task_id })}>${task.task_id}</a>`,
        html`${requestKinds()[task.cause] ?? t("Unusually slow")} · <${Since} ms=${task.since} /> · ${task.goal || task.run_id}`,
      ]))}
      ${section(t("Guard trips"), t("No guard has tripped."), Object.entries(health.guards).map(([guard, count]) => [guard, trips(count, latest(guard))]))}
      ${section(t("Suggested settings"), t("The runs suggest no change."), health.recommendations.map((advice) => [
        html`<a href=${here({ agent: advice.agent })}>${advice.agent}</a>`,
        html`<code>${advice.setting}: ${advice.value}</code><div>${advice.evidence}</div>`,
      ]))}
    </div>
    ${chosen && html`
      <p ref=${detail}><a href=${withQuery("#/runs", { search: chosen })}>${t("All runs of {0}", chosen)}</a></p>
      ${section(t("Latest errors of {0}", chosen), t("None"), health.errors[chosen].map(({ run_id, task_id, message, failed }) => [
        html`<a href=${runLink(run_id, { task: task_id })}>${run_id} · ${task_id}</a>`,
        html`<span class="text">${message}</span> ${!failed && html`<span class="state done">${t("A retry saved it")}</span>`}`,
      ]))}
      <h2>${t("{0}, by day (UTC)", chosen)}</h2>
      <div class="cards four">
        ${chart(t("Failure rate"), (tally) => tally.failed / tally.tasks, percent)}
        ${chart(t("Retries"), (tally) => tally.retries, (count) => number(count), true)}
        ${chart(t("Median time"), (tally) => tally.median_ms, duration, true)}
        ${chart(t("Cost"), (tally) => tally.cost, dollars)}
      </div>
      <div class="card">
        <${Table} label=${t("Agents")} kind="figures" heads=${heads}>
          ${agents.map(([name, tally]) => html`
            <tr class=${name === chosen ? "chosen" : ""}>
              <th scope="row"><a href=${here({ agent: name })}>${name}</a></th>
              ${[
                number(tally.tasks), percent(tally.failed / tally.tasks), number(tally.retries),
                time(tally.median_ms), time(tally.p95_ms), number(tally.tokens), dollars(tally.cost),
              ].map((figure) => html`<td><a href=${here({ agent: name })}>${figure}</a></td>`)}
            </tr>`)}
        <//>
      </div>`}`;
}
