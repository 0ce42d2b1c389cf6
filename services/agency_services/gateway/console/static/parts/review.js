// A feedback run's doubtful rows, for a person to confirm or correct.

import { post, requestId, useAction, useLive } from "../api.js";
import { number, t } from "../language.js";
import { runLink } from "../route.js";
import { html, useMemo, useState } from "../view.js";
import { Pending, Problem } from "./basics.js";
import { Since } from "./request.js";
import { visible } from "./value.js";

const STEP = 20;

export function Queue({ queue }) {
  const [open, setOpen] = useState(false);
  return html`
    <article class="card request">
      <p class="row muted">
        <span class="state blocked">${t("Review")}</span>
        <span>${t("Waiting for")} <${Since} ms=${queue.updated} /></span>
        <a class="clip" href=${runLink(queue.run_id)}>${queue.goal || queue.run_id}</a>
      </p>
      <h2>${t("Comments whose module is in doubt: {0}", number(queue.count))}</h2>
      ${open
        ? html`<${Rows} id=${queue.run_id} />`
        : html`<button onClick=${() => setOpen(true)}>${t("Review them")}</button>`}
    </article>`;
}

function Rows({ id }) {
  const { data, error: failure } = useLive(`runs/${id}/review`);
  const { act, busy, error } = useAction();
  const [modules, setModules] = useState({});
  const [most, setMost] = useState(STEP);
  const request_id = useMemo(requestId, [modules]);
  if (!data) return html`<${Pending} error=${failure} />`;
  const decide = (row, module) =>
    setModules(({ [row]: _, ...others }) => (module ? { ...others, [row]: module } : others));
  const send = () => act(async () =>
    location.assign(runLink((await post(`runs/${id}/review`, { modules, request_id })).run_id)));
  const decided = Object.keys(modules).length;
  return html`
    <p class="muted">${t("The least certain come first. Tick each row that you have checked.")}</p>
    <ul class="review">
      ${data.rows.slice(0, most).map(({ row, text, module, confidence, suggestion }) => html`
        <li key=${row}>
          <input type="checkbox" aria-label=${t("Row {0} is checked", row)} checked=${row in modules}
            onChange=${({ target }) => decide(row, target.checked && module)} />
          <div>
            <span class="text">${visible(text)}</span>
            <div class="muted">
              ${t("Confidence")} ${number(Number(confidence), { style: "percent" })}
              ${suggestion && ` · ${t("The model suggests {0}", suggestion)}`}
            </div>
          </div>
          <select aria-label=${t("Module of row {0}", row)} value=${modules[row] ?? module}
            onChange=${({ target }) => decide(row, target.value)}>
            ${[...new Set([...data.modules, module])].map((name) => html`<option value=${name}>${name}</option>`)}
          </select>
        </li>`)}
    </ul>
    <${Problem} error=${error} />
    <div class="row">
      <button class="primary" disabled=${busy || !decided} onClick=${send}>${t("Run again with the checked rows ({0})", decided)}</button>
      ${most < data.rows.length && html`
        <button onClick=${() => setMost(most + STEP)}>${t("Show {0} more", Math.min(STEP, data.rows.length - most))}</button>`}
    </div>`;
}
