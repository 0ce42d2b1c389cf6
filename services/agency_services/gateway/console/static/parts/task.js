// All that is known about one task.

import { once, post, useAction, useLive } from "../api.js";
import { clock, dollars, duration, number, t } from "../language.js";
import { here, withQuery } from "../route.js";
import { useUser } from "../session.js";
import { html } from "../view.js";
import { Checks, Code, Pairs, Pending, Problem, State } from "./basics.js";
import { Panel } from "./panel.js";
import { Value } from "./value.js";

export const hasEnded = ({ state }) => ["done", "failed", "cancelled", "skipped"].includes(state);

const Part = ({ title, open, children }) =>
  html`<details open=${open}><summary>${title}</summary>${children}</details>`;

export function TaskPanel({ run, id }) {
  const { submitter } = run;
  const { data, error } = useLive(
    withQuery(`runs/${run.run_id}/task`, { id, submitter }),
    (task) => (hasEnded(task) ? 0 : 1000),
    run.state,
  );
  return html`
    <${Panel} title=${id} onClose=${() => location.assign(here({ task: "" }))}>
      ${data ? html`<${Task} run=${run} task=${data} />` : html`<${Pending} error=${error} />`}
    <//>`;
}

function Task({ run, task }) {
  const { act, busy, error } = useAction();
  const { meta } = task, planned = task.task_id.replace(/[[.:].*/, "");
  const value = (tree) => html`<${Value} tree=${tree} submitter=${run.submitter} />`;
  const retry = () => act(() => post(`runs/${run.run_id}/steer`, { action: "retry", from_task: planned }));
  const tokens = [meta.prompt_tokens, meta.completion_tokens].map((count) => number(count ?? 0));
  return html`
    <p class="row">
      <${State} state=${task.state} />
      ${task.items > 0 && html`<a href=${here({ items: task.task_id, page: "", search: "" })}>${t("{0} items", number(task.items))}</a>`}
      ${useUser().submits && hasEnded(run) && html`
        <button disabled=${busy} onClick=${once(retry)}>${t("Retry from {0}", planned)}</button>`}
    </p>
    <${Problem} error=${error} />
    ${task.error && html`<p class="notice text ${task.state}">${task.error}</p>`}
    <${Pairs} pairs=${[
      [t("Agent"), html`<a href=${withQuery("#/agents", { agent: task.agent })}>${task.agent}</a>`],
      [t("Attempts"), String(task.attempts)],
      [t("Time"), meta.duration_ms > 0 && duration(meta.duration_ms)],
      [t("Queue"), meta.queue_ms > 0 && duration(meta.queue_ms)],
      [t("Model"), meta.model && `${meta.model} · ${duration(meta.model_ms ?? 0)}`],
      [t("Tools"), meta.tool_ms > 0 && duration(meta.tool_ms)],
      [t("Tokens"), meta.prompt_tokens > 0 && t("{0} in, {1} out", ...tokens)],
      [t("Cost"), meta.cost > 0 && dollars(meta.cost)],
      [t("Confidence"), meta.confidence < 1 && number(meta.confidence)],
      [t("Notes"), meta.notes?.join(" ")],
    ]} />
    ${task.input.length > 0 && html`<${Part} title=${t("Input")} open>${value({ object: task.input })}<//>`}
    ${task.output && html`<${Part} title=${t("Output")} open>${value(task.output)}<//>`}
    ${task.checks.length > 0 && html`<${Part} title=${t("Verdicts")} open><${Checks} checks=${task.checks} /><//>`}
    ${task.prompt && html`<${Part} title="${t("Prompt")} ${meta.prompt_version}"><${Code} text=${task.prompt} /><//>`}
    ${task.calls.map((call, index) => html`
      <${Part} title=${t("Model call {0}", index + 1)}>${value(call.data)}<//>`)}
    <${Part} title=${t("Attempts and log")} open=${task.state !== "done"}>
      <ol class="log">
        ${task.log.map((line) => html`
          <li class=${/failed|rejected|error/.test(line.event) ? "bad" : ""}>
            <time class="muted">${clock(line.at)}</time>
            ${line.data
              ? html`<details><summary class="text">${line.text || line.event}</summary>${value(line.data)}</details>`
              : html`<span class="text">${line.text || line.event}</span>`}
          </li>`)}
      </ol>
    <//>`;
}
