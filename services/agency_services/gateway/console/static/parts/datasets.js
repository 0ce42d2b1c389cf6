// Data that earlier runs were given: to use again, to read the description of, and to correct it.

import { upload, useAction, useLive } from "../api.js";
import { useDraft } from "../draft.js";
import { moment, t } from "../language.js";
import { html } from "../view.js";
import { Problem } from "./basics.js";
import { listed } from "./uploads.js";

const DESCRIPTION = { name: "dataset", title: "dataset.yaml" };

const dataIn = (files) => files.filter(({ name }) => name !== DESCRIPTION.name);
const keyOf = ({ files, connection }) => JSON.stringify([dataIn(files).map(({ file }) => file?.object).sort(), connection.trim()]);
const titleOf = ({ files, connection }) => [...dataIn(files).map(({ title }) => title), connection].filter(Boolean).join(", ");

function questionsFor({ metric, dimensions, dated }) {
  const words = (name) => name.replaceAll("_", " ");
  return metric ? [
    ...(dated ? [t("{0} by month", words(metric))] : []),
    ...dimensions.map((name) => t("{0} by {1}", words(metric), words(name))),
  ] : [];
}

function Description({ id, goal, onGoal, onFiles }) {
  const { data } = useLive(`runs/${id}/description`), { act, busy, error } = useAction();
  const [draft, setDraft] = useDraft(`description ${id}`);
  if (!data) return null;
  const questions = questionsFor(data), text = draft?.text ?? data.text;
  const use = () => act(async () => {
    const file = await upload(new File([text], DESCRIPTION.title));
    onFiles((files) => [...dataIn(files), ...listed([{ ...DESCRIPTION, file }])]);
    setDraft({ text, used: true });
  });
  return html`
    ${questions.length > 0 && html`
      <div class="row examples">
        <span class="muted">${t("This data can answer:")}</span>
        ${questions.map((question) => html`
          <button type="button" disabled=${goal.trim() && !questions.includes(goal)} onClick=${() => onGoal(question)}>${question}</button>`)}
      </div>`}
    <details>
      <summary>${t("What this data was taken to mean")}</summary>
      <div class="stack">
        <p class="muted">${t("Each comment gives the reason for its line. Correct any line, and later runs on this data use it.")}</p>
        <textarea class="code" rows="14" spellcheck="false" aria-label=${t("Description")} value=${text}
          onInput=${({ target }) => setDraft({ text: target.value })} />
        <div><button type="button" disabled=${busy} onClick=${use}>${t("Use this description")}</button></div>
      </div>
    </details>
    ${draft && !draft.used && html`<p class="notice blocked">${t("Your corrections count only once you choose “Use this description”.")}</p>`}
    <${Problem} error=${error} />`;
}

/** `chosen` has the form's files and connection. */
export function Datasets({ chosen, goal, onChoose, onGoal, onFiles }) {
  const datasets = useLive("datasets").data ?? [];
  const current = datasets.find((dataset) => keyOf(dataset) === keyOf(chosen));
  function choose({ target }) {
    const { files = [], connection = "" } = datasets.find(({ run_id }) => run_id === target.value) ?? {};
    onChoose({ files: listed(files), connection });
  }
  return datasets.length > 0 && html`
    <label>${t("Or data that you used before")}
      <select value=${current?.run_id ?? ""} onChange=${choose}>
        <option value=""></option>
        ${datasets.map((dataset) => html`<option value=${dataset.run_id}>${titleOf(dataset)} · ${moment(dataset.used)}</option>`)}
      </select>
    </label>
    ${current && html`<${Description} key=${current.run_id} id=${current.run_id} goal=${goal} onGoal=${onGoal} onFiles=${onFiles} />`}`;
}
