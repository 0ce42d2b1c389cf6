// What a run's tasks did on their way, in order.

import { useLive } from "../api.js";
import { clock, moment, number, t } from "../language.js";
import { here } from "../route.js";
import { html } from "../view.js";
import { State, Table } from "./basics.js";

const kindNames = () => ({
  model: t("Model"),
  read: t("Tool"),
  code: t("Step"),
  effect: t("Effect"),
  subtask: t("Sub-task"),
  sleep: t("Sleep"),
  undo: t("Undoing"),
});

const taskLink = (id, words = id) => html`<a href=${here({ task: id })}>${words}</a>`;

export function Steps({ run }) {
  const { data } = useLive(`runs/${run.run_id}/steps`, run.state === "running" ? 1000 : 0, run.state);
  return data?.count > 0 && html`
    <details class="card steps">
      <summary>${t("Steps ({0})", number(data.count))}</summary>
      ${data.count > data.steps.length && html`<p class="muted">${t("These are the last {0}. Each task's log has all of its own.", data.steps.length)}</p>`}
      <${Table} label=${t("Steps ({0})", number(data.count))} heads=${[t("Step"), t("State"), t("Task"), t("When")]}>
        ${data.steps.map(({ kind, name, until, as_task, state, task_id, at }) => html`
          <tr>
            <th scope="row">
              <span class="muted">${kindNames()[kind] ?? kind}</span>${" "}
              ${as_task ? taskLink(as_task, name) : until ? t("until {0}", moment(until)) : name}
            </th>
            <td>${state && html`<${State} state=${state} />`}</td>
            <td>${taskLink(task_id)}</td>
            <td>${clock(at)}</td>
          </tr>`)}
      <//>
    </details>`;
}
