// Mails a run's report as it is. The mail is a run of its own, whose approval shows here.

import { post, requestId, useAction, useLive } from "../api.js";
import { useDraft } from "../draft.js";
import { t } from "../language.js";
import { runLink } from "../route.js";
import { html, useId, useState } from "../view.js";
import { Problem, State } from "./basics.js";
import { Requests } from "./request.js";
import { hasEnded } from "./task.js";

function Mail({ id }) {
  const { data: run, error } = useLive(`runs/${id}`, (run) => (hasEnded(run) ? 0 : 1000));
  if (!run) return html`<${Problem} error=${error} />`;
  return html`
    <p class="mail" role="status"><${State} state=${run.state} /> <a class="text" href=${runLink(id)}>${run.goal}</a> ${run.error}</p>
    <${Requests} requests=${run.requests} />`;
}

export function Send({ run }) {
  const { data } = useLive(`runs/${run.run_id}/send`, 0, run.state), { act, busy, error } = useAction(), names = useId();
  const [draft, setDraft] = useDraft(`send ${run.run_id}`, { to: "", task_id: "", mails: [] });
  const [resumed] = useState(draft.mails.length > 0 || draft.to !== "");
  if (!data?.reports.length) return null;
  const report = data.reports.find(({ task_id }) => task_id === draft.task_id) ?? data.reports[0];
  const typed = (name) => ({ target }) => setDraft({ ...draft, [name]: target.value, request_id: requestId() });
  function send(event) {
    event.preventDefault();
    const { to, request_id } = draft, goal = t("Send “{0}” to {1}", report.title, to);
    act(async () => {
      const { run_id } = await post(`runs/${run.run_id}/send`, { task_id: report.task_id, goal, to, request_id });
      setDraft((draft) => ({ ...draft, to: "", mails: [...draft.mails, run_id] }));
    });
  }
  return html`
    <details class="card send" open=${resumed}>
      <summary>${t("Send…")}</summary>
      ${data.unready ? html`<p>${data.unready}</p>` : html`
        <form class="row fields" onSubmit=${send}>
          ${data.reports.length > 1 && html`
            <label>${t("Report")}
              <select value=${report.task_id} onInput=${typed("task_id")}>
                ${data.reports.map(({ task_id, title }) => html`<option value=${task_id}>${title}</option>`)}
              </select>
            </label>`}
          <label class="grow">${t("Recipients")}
            <input required list=${names} placeholder=${["name@example.com", ...data.names].join(", ")} value=${draft.to} onInput=${typed("to")} />
          </label>
          <datalist id=${names}>${data.names.map((name) => html`<option value=${name} />`)}</datalist>
          <button class="primary" disabled=${busy}>${t("Send")}</button>
        </form>`}
      <${Problem} error=${error} />
      ${draft.mails.map((id) => html`<${Mail} key=${id} id=${id} />`)}
    </details>`;
}
