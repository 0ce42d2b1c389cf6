// A run's parameters, and the answers that an earlier run was given.

import { t } from "../language.js";
import { html } from "../view.js";

/** `params` is a list of [name, text]. */
export function Parameters({ params, onChange }) {
  const entry = (row, part) => ({
    value: params[row][part],
    onInput: ({ target }) => onChange(params.with(row, params[row].with(part, target.value))),
  });
  return html`
    ${params.map((_, row) => html`
      <div class="row">
        <input aria-label=${t("Name of parameter {0}", row + 1)} placeholder=${t("Name")} ...${entry(row, 0)} />
        <textarea class="grow" rows="1" aria-label=${t("Value of parameter {0}", row + 1)} placeholder=${t("Value")} ...${entry(row, 1)} />
        <button type="button" class="link" aria-label=${t("Remove parameter {0}", row + 1)}
          onClick=${() => onChange(params.toSpliced(row, 1))}>${t("Remove")}</button>
      </div>`)}
    <div><button type="button" class="link" onClick=${() => onChange([...params, ["", ""]])}>${t("Add a parameter")}</button></div>`;
}

export const Answers = ({ answers, onChange }) => answers.map((each, index) => {
  const entry = { value: each.answer, onInput: ({ target }) => onChange(answers.with(index, { ...each, answer: target.value })) };
  return html`
    <label><span class="text">${each.question}</span>
      ${each.options.length
        ? html`<select ...${entry}>${each.options.map((option) => html`<option value=${option}>${option}</option>`)}</select>`
        : html`<input required ...${entry} />`}
    </label>`;
});
