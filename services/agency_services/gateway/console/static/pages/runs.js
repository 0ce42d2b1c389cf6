import { useLive } from "../api.js";
import { duration, moment, t } from "../language.js";
import { Empty, Filters, Pending, Problem, State, Table } from "../parts/basics.js";
import { Since } from "../parts/request.js";
import { hasEnded } from "../parts/task.js";
import { here, runLink, withQuery } from "../route.js";
import { html } from "../view.js";

const STATES = ["running", "blocked", "done", "failed", "cancelled", "interrupted"];

export function RunsPage({ query }) {
  // The address holds the token of each page so far, which is what makes "Newer" possible.
  const { state, search } = query, trail = query.page?.split(".") ?? [];
  const { data, error } = useLive(withQuery("runs", { state, search, page: trail.at(-1) }), 2000);
  const heads = [t("Goal"), t("State"), t("Started"), t("Time"), t("By"), t("Run")];
  return html`
    <div class="row spread">
      <h1>${t("Runs")}</h1>
      <${Filters} query=${query} label=${t("Search goals, files, agents")} states=${STATES} />
    </div>
    ${!data ? html`<${Pending} error=${error} />` : html`
      <${Problem} error=${error} />
      <div class="card">
        ${data.runs.length || data.next ? html`
          <${Table} label=${t("Runs")} kind="runs" heads=${heads}>
            ${data.runs.map((run) => html`
              <tr key=${run.run_id}>
                <th scope="row">
                  <a class="clip" href=${runLink(run.run_id)}>${run.goal || t("A plan without a goal")}</a>
                  ${run.sources.length > 0 && html`<span class="clip muted">${run.sources.join(", ")}</span>`}
                  ${run.state === "failed" && html`<span class="clip muted">${run.error}</span>`}
                </th>
                <td><${State} state=${run.state} /></td>
                <td>${moment(run.created)}</td>
                <td>${hasEnded(run) ? duration(run.updated - run.created) : html`<${Since} ms=${run.created} />`}</td>
                <td>${run.submitter}</td>
                <td><code>${run.run_id}</code></td>
              </tr>`)}
          <//>` : html`<${Empty}>${state || search || trail.length ? t("No run matches.") : t("No run has been started yet.")}<//>`}
      </div>
      <p class="row">
        ${trail.length > 0 && html`<a class="button" href=${here({ page: trail.slice(0, -1).join(".") })}>${t("Newer")}</a>`}
        ${data.next && html`<a class="button" href=${here({ page: [...trail, data.next].join(".") })}>${t("Older")}</a>`}
      </p>`}`;
}
