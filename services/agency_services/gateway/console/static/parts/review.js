// A run's doubtful rows, for a person to confirm or correct.

import { post, requestId, useAction, useLive } from "../api.js";
import { useDraft } from "../draft.js";
import { number, t } from "../language.js";
import { runLink } from "../route.js";
import { html, useMemo, useState } from "../view.js";
import { Pending, Problem } from "./basics.js";
import { Since } from "./request.js";
import { visible } from "./value.js";

const STEP = 20;

export const RunQueue = ({ run }) =>
  useLive(`runs/${run.run_id}/reviews`).data?.map((queue) => html`<${Queue} key=${queue.run_id} queue=${queue} />`);

export function Queue({ queue }) {
  const [open, setOpen] = useState(false);
  return html`
    <article class="card request open">
      <p class="row muted">
        <span class="state blocked">${t("Review")}</span>
        <span>${t("Waiting for")} <${Since} ms=${queue.updated} /></span>
        <a class="clip" href=${runLink(queue.run_id)}>${queue.goal || queue.run_id}</a>
      </p>
      <h2>${visible(queue.title)}${queue.count > 0 && ` (${number(queue.count)})`}</h2>
      ${queue.state === "blocked" && queue.count > 0 && html`
        <p>${t("Its run is waiting. If you correct rows first, a corrected run takes its place, and this one is cancelled.")}</p>`}
      ${open
        ? html`<${Rows} id=${queue.run_id} />`
        : queue.count > 0 && html`<button onClick=${() => setOpen(true)}>${t("Review them")}</button>`}
    </article>`;
}

function Rows({ id }) {
  const { data, error: failure } = useLive(`runs/${id}/review`);
  const { act, busy, error } = useAction();
  const [choices, setChoices] = useDraft(`review ${id}`, {});
  const [most, setMost] = useState(STEP);
  const request_id = useMemo(requestId, [choices]);
  if (!data) return html`<${Pending} error=${failure} />`;
  const decide = (row, choice) =>
    setChoices(({ [row]: _, ...others }) => (choice ? { ...others, [row]: choice } : others));
  const send = () => act(async () =>
    location.assign(runLink((await post(`runs/${id}/review`, { choices, request_id })).run_id)));
  const decided = Object.keys(choices).length;
  return html`
    <p class="muted">${t("The least certain come first. Tick each row that you have checked.")}</p>
    <ul class="review">
      ${data.rows.slice(0, most).map(({ id: row, text, choice, confidence, suggestion }) => html`
        <li key=${row}>
          <input type="checkbox" aria-label=${t("Row {0} is checked", row)} checked=${row in choices}
            onChange=${({ target }) => decide(row, target.checked && choice)} />
          <div>
            <span class="text">${visible(text)}</span>
            <div class="muted">
              ${[
                confidence !== null && `${t("Confidence")} ${number(confidence, { style: "percent" })}`,
                suggestion && t("The model suggests {0}", suggestion),
              ].filter(Boolean).join(" · ")}
            </div>
          </div>
          <select aria-label=${t("Choice for row {0}", row)} value=${choices[row] ?? choice}
            onChange=${({ target }) => decide(row, target.value)}>
            ${[...new Set([...data.choices, choice])].map((name) => html`<option value=${name}>${name}</option>`)}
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
