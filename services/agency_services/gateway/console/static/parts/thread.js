// A run as a conversation: the turns before it, its answer, and a box for the next question.

import { post, requestId, useAction, useLive } from "../api.js";
import { useDraft } from "../draft.js";
import { number, t } from "../language.js";
import { runLink } from "../route.js";
import { html, useEffect, useRef, useState } from "../view.js";
import { Problem, State, Table } from "./basics.js";
import { Reading } from "./reading.js";
import { givenIn, RemedyFields } from "./remedies.js";
import { allStored, timezone } from "./uploads.js";
import { visible } from "./value.js";

function cell(value) {
  if (typeof value !== "number") return value ?? "–";
  return number(value, Math.abs(value) < 1 ? { maximumSignificantDigits: 4 } : { maximumFractionDigits: 2 });
}

const AnswerTable = ({ table: { reading, assumptions, header, rows, row_count }, children }) => html`
  ${rows.length > 0 && html`
    <${Table} label=${reading} kind="figures" heads=${header}>
      ${rows.map((row) => html`<tr>${row.map((value) => html`<td>${cell(value)}</td>`)}</tr>`)}
    <//>`}
  ${row_count > rows.length && html`<p class="muted">${t("And {0} more.", number(row_count - rows.length))}</p>`}
  ${children || html`<p class="reading"><span class="muted">${t("Read as:")}</span> ${reading}</p>`}
  ${assumptions.length > 0 && html`<ul class="muted">${assumptions.map((text) => html`<li>${text}</li>`)}</ul>`}`;

const Said = ({ turn, changeable }) => html`
  ${turn.answers.map(({ summary, tables, task_id }) => html`
    <p class="text answer">${visible(summary)}</p>
    ${tables.map((table) => html`
      <${AnswerTable} table=${table}>
        ${changeable && table.choices && html`<${Reading} run=${turn} task=${task_id} table=${table} />`}
      <//>`)}`)}
  ${turn.streamed.map((text) => html`
    <p class="text streamed">${visible(text)}</p>
    <p class="muted">${t("This text has passed no check.")}</p>`)}`;

function Earlier({ run, onShown }) {
  const { data, error } = useLive(`runs/${run.run_id}/earlier`);
  useEffect(() => data && onShown(), [data]);
  return html`
    <${Problem} error=${error} />
    ${data?.map((turn) => html`
      <details class="card turn" key=${turn.run_id}>
        <summary>
          <b class="text">${turn.goal || turn.run_id}</b>
          <span class="clip muted">${turn.answers[0]?.summary ?? turn.error}</span>
        </summary>
        <${Said} turn=${turn} />
        <p><${State} state=${turn.state} /> <a href=${runLink(turn.run_id)}>${t("Open {0}", turn.run_id)}</a></p>
      </details>`)}`;
}

/** `children` stand under the answer. */
export function Thread({ run, own, children }) {
  const { data: turn } = useLive(`runs/${run.run_id}/turn`, (turn) => (turn.state === "running" ? 400 : 0), run.state);
  const said = turn && turn.answers.length + turn.streamed.length > 0;
  const latest = useRef(), [followed, setFollowed] = useState(false);
  // The turns before it would push a new answer off the screen. What waits for her comes first.
  useEffect(() => {
    if (said && followed && !run.waiting) latest.current.scrollIntoView({ block: "nearest" });
  }, [said, followed]);
  return html`
    ${run.after && html`<${Earlier} run=${run} onShown=${() => setFollowed(true)} />`}
    ${(said || run.files.length > 0) && html`
      <section class="card turn" ref=${latest}>
        <h2 class="text">${(run.after && run.goal) || t("Result")}</h2>
        ${said && html`<${Said} turn=${turn} changeable=${own && run.state !== "running"} />`}
        ${children}
      </section>`}`;
}

export function FollowUp({ run }) {
  const { act, busy, error, remedies } = useAction();
  const [draft, setDraft] = useDraft(`follow ${run.run_id}`, { goal: "" });
  function ask(event) {
    event.preventDefault();
    act(async () => {
      const { goal, request_id } = draft;
      const { run_id } = await post("runs", { goal, request_id, ...givenIn(draft), after: run.run_id, dry_run: run.dry_run, timezone: timezone() });
      setDraft({ goal: "" });
      location.assign(runLink(run_id));
    });
  }
  return html`
    <form class="card stack" onSubmit=${ask}>
      <div class="row">
        <input class="grow" required aria-label=${t("Follow-up")} placeholder=${t("Ask a follow-up, or say what to change")}
          value=${draft.goal} onInput=${({ target }) => setDraft({ ...draft, goal: target.value, request_id: requestId() })} />
        <button class="primary" disabled=${busy || !allStored(draft.files ?? [])}>${t("Ask")}</button>
      </div>
      <${Problem} error=${error} />
      <${RemedyFields} remedies=${remedies} given=${draft} onChange=${setDraft} />
    </form>`;
}
