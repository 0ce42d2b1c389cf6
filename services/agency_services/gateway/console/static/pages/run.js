// One run, live.

import { once, post, useAction, useLive } from "../api.js";
import { dollars, duration, moment, number, t } from "../language.js";
import { Checks, Empty, Pairs, Pending, Problem, State, Tabs } from "../parts/basics.js";
import { Downloads } from "../parts/downloads.js";
import { StoredFile } from "../parts/file.js";
import { Graph } from "../parts/graph.js";
import { mendingLink, Remedies } from "../parts/remedies.js";
import { Repeat } from "../parts/repeat.js";
import { Reports } from "../parts/report.js";
import { Requests } from "../parts/request.js";
import { RunQueue } from "../parts/review.js";
import { Send } from "../parts/send.js";
import { Steps } from "../parts/steps.js";
import { hasEnded, TaskPanel } from "../parts/task.js";
import { FollowUp, Thread } from "../parts/thread.js";
import { Timeline } from "../parts/timeline.js";
import { Value } from "../parts/value.js";
import { here, runLink, withQuery } from "../route.js";
import { useUser } from "../session.js";
import { html } from "../view.js";

/** Only a run's submitter can follow or repeat it. */
const isOwn = (run, user) => user.submits && user.name === run.submitter;

export function RunPage({ id, query }) {
  const { items, state, search, page } = query;
  const { data: run, error } = useLive(
    withQuery(`runs/${encodeURIComponent(id)}`, { items, state, search, page }),
    (run) => (run.state === "running" ? 400 : 2000),
  );
  const user = useUser();
  if (!run) return html`<h1>${t("Run")} ${id}</h1><${Pending} error=${error} />`;
  const pages = run.files.filter((file) => file.name.endsWith(".html")).map((file) => file.object);
  const tabs = { tasks: t("Overview"), ...(pages.length && { report: t("Report") }), files: t("Files and checks") };
  const tab = Object.hasOwn(tabs, query.tab) ? query.tab : "tasks", own = isOwn(run, user);
  return html`
    <${Heading} run=${run} offersReport=${pages.length > 0 && tab !== "report"} />
    <${Problem} error=${error} />
    ${run.findings.filter((finding) => !finding.request_id).map((finding) => html`<${Finding} run=${run} finding=${finding} />`)}
    <${Tabs} tabs=${tabs} chosen=${tab} />
    ${tab === "tasks" && html`<${Overview} run=${run} query=${query} />`}
    ${tab === "report" && html`<${Downloads} run=${run} own=${own} /><${Sharing} run=${run} /><${Reports} key=${pages.join()} run=${run} />`}
    ${tab === "files" && html`<${Details} run=${run} />`}`;
}

function Heading({ run, offersReport }) {
  const { act, busy, error } = useAction(), user = useUser();
  const steer = (action, label) => html`
    <button disabled=${busy} onClick=${once(() => act(() => post(`runs/${run.run_id}/steer`, { action })))}>${label}</button>`;
  const trace = user.trace_url
    ? html`<a href=${user.trace_url.replace("{trace_id}", run.trace_id)} target="_blank" rel="noreferrer">${t("Open the trace")}</a>`
    : html`<code>${run.trace_id}</code>`;
  return html`
    <div class="heading">
      <h1 class="goal" title=${run.goal}>${run.goal || t("A plan without a goal")}</h1>
      <div class="row">
        ${offersReport && html`<a class="button primary" href=${here({ tab: "report" })}>${t("Read the report")}</a>`}
        ${isOwn(run, user) && hasEnded(run) && html`
          <a class="button" href=${withQuery("#/start", { again: run.run_id })}>${t("Change and run again")}</a>`}
        ${user.submits && [
          run.state === "interrupted" && steer("resume", t("Resume")),
          ["failed", "cancelled"].includes(run.state) && steer("retry", t("Retry")),
          !hasEnded(run) && steer("cancel", t("Cancel the run")),
        ]}
      </div>
    </div>
    <${Pairs} kind="inline" pairs=${[
      [t("State"), html`<span role="status"><${State} state=${run.state} />${run.dry_run && ` ${t("Dry run")}`}</span>`],
      [t("Started"), moment(run.created)],
      [t("Time"), duration(run.now - run.created)],
      [t("By"), run.submitter],
      [t("Tokens"), number(run.usage.tokens)],
      [t("Cost"), dollars(run.usage.cost)],
      [t("Run"), html`<code>${run.run_id}</code>`],
      [t("Repeats"), run.rerun_of && html`<a href=${runLink(run.rerun_of)}>${run.rerun_of}</a>`],
      [t("Trace"), trace],
    ]} />
    <${Problem} error=${error} />`;
}

const Finding = ({ run, finding }) => html`
  <div class="notice ${run.state}">
    <p class="text"><b>${finding.cause}</b></p>
    <p>
      ${finding.advice.split("`").map((words, place) => (place % 2 ? html`<code>${words}</code>` : words))}
      ${finding.task_id && html` <a href=${here({ tab: "tasks", task: finding.task_id })}>${t("Open {0}", finding.task_id)}</a>`}
    </p>
    ${isOwn(run, useUser()) && hasEnded(run) && html`
      <${Remedies} remedies=${finding.remedies ?? []} onChoose=${(choice) => location.assign(mendingLink(run, choice))} />`}
  </div>`;

const Sharing = ({ run }) => isOwn(run, useUser()) && html`
  <div class="sharing">
    ${run.files.length > 0 && html`<${Send} run=${run} />`}
    ${run.state === "done" && html`<${Repeat} run=${run} />`}
  </div>`;

/** Requests come first, so that an answer that grows cannot move one under the pointer. */
function Overview({ run, query }) {
  const own = isOwn(run, useUser()), undone = run.effects.filter(([, , , undone]) => undone);
  const link = ({ id }) =>
    here(run.graph.folded ? { search: id, node: id, page: "", items: "" } : { task: id });
  return html`
    <div class="split">
      <div>
        <${Requests} requests=${run.requests} />
        ${run.waiting > run.requests.length && html`
          <p class="muted">${t("{0} more are waiting behind these.", number(run.waiting - run.requests.length))}</p>`}
        ${own && ["blocked", "done"].includes(run.state) && html`<${RunQueue} key=${run.state} run=${run} />`}
        <${Thread} run=${run} own=${own}>${run.files.length > 0 && html`<${Downloads} run=${run} own=${own} />`}<//>
        ${undone.length > 0 && html`
          <p class="notice">${t("These effects were undone: {0}", undone.map(([task, tool]) => tool || task).join(", "))}</p>`}
        ${own && hasEnded(run) && html`<${FollowUp} run=${run} />`}
        <${Sharing} run=${run} />
        <div class="card"><${Graph} graph=${run.graph} link=${link} chosen=${query.task} /></div>
        <section class="card"><${Timeline} run=${run} query=${query} /></section>
        <${Steps} run=${run} />
      </div>
      ${query.task && html`<${TaskPanel} key=${query.task} run=${run} id=${query.task} />`}
    </div>`;
}

function Details({ run }) {
  const section = (title, list, content) => html`
    <section class="card">
      <h2>${title}</h2>
      ${list.length ? content : html`<${Empty}>${t("None")}<//>`}
    </section>`;
  const effects = run.effects.map(([task, tool, done, undone]) => [
    [task, tool].filter(Boolean).join(" · "),
    html`<span class="state ${done ? "done" : "blocked"}">${undone ? t("Undone") : done ? t("It happened") : t("Unknown outcome")}</span>`,
  ]);
  const unlisted = run.effect_count - effects.length;
  return html`
    <div class="cards">
      ${section(t("Files"), run.files, run.files.map((file) =>
        html`<${StoredFile} key=${file.name + file.object} file=${file} submitter=${run.submitter} />`))}
      ${section(t("Inputs and parameters"), run.given, html`<${Value} tree=${{ object: run.given }} submitter=${run.submitter} />`)}
      ${section(t("The verifier's checks"), run.checks, html`<${Checks} checks=${run.checks} />`)}
      ${section(t("Effects outside the mesh"), effects, html`
        <${Pairs} pairs=${effects} />${unlisted > 0 && html`<p class="muted">${t("And {0} more.", number(unlisted))}</p>`}`)}
    </div>`;
}
