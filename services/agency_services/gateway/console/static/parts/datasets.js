// Data that earlier runs were given: to use again, with its description and her corrections to it.

import { useLive } from "../api.js";
import { moment, t } from "../language.js";
import { html, useEffect } from "../view.js";
import { Description } from "./description.js";
import { listed } from "./uploads.js";

const CORRECTIONS = { name: "dataset", title: "dataset.yaml" };
const MOST_DIMENSIONS = 3;

const isCorrections = ({ name }) => name === CORRECTIONS.name;
const dataIn = (files) => files.filter((file) => !isCorrections(file));
const keyOf = ({ files, connection }) =>
  JSON.stringify([dataIn(files).map(({ file }) => file?.object).sort(), connection.trim().replace(/^@/, "")]);
const titleOf = ({ files, connection }) => [...dataIn(files).map(({ title }) => title), connection].filter(Boolean).join(", ");

function questionsFor({ tables, metrics, dimensions }) {
  const words = (name) => name.replaceAll("_", " "), [metric] = Object.keys(metrics);
  return metric ? [
    ...(Object.values(tables).some(({ time }) => time) ? [t("{0} by month", words(metric))] : []),
    ...Object.keys(dimensions).slice(0, MOST_DIMENSIONS).map((name) => t("{0} by {1}", words(metric), words(name))),
  ] : [];
}

function Known({ dataset, goal, onGoal, onFiles }) {
  const { data } = useLive(`runs/${dataset.run_id}/description`);
  // The same file, uploaded anew, gets its corrections too.
  useEffect(() => onFiles((files) =>
    files.some(isCorrections) ? files : [...files, ...listed(dataset.files.filter(isCorrections))]), []);
  if (!data) return null;
  const questions = questionsFor(data.description);
  return html`
    ${questions.length > 0 && html`
      <div class="row examples">
        <span class="muted">${t("This data can answer:")}</span>
        ${questions.map((question) => html`
          <button type="button" disabled=${goal.trim() && !questions.includes(goal)} onClick=${() => onGoal(question)}>${question}</button>`)}
      </div>`}
    <${Description} id=${dataset.run_id} name=${keyOf(dataset)} title=${titleOf(dataset)} dataset=${data}
      onSaved=${(file) => onFiles((files) => [...dataIn(files), ...listed([{ ...CORRECTIONS, file }])])} />`;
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
    ${current && html`<${Known} key=${keyOf(current)} dataset=${current} goal=${goal} onGoal=${onGoal} onFiles=${onFiles} />`}`;
}
