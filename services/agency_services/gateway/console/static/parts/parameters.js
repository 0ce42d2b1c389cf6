// A run's parameters, and the answers that an earlier run was given.

import { t } from "../language.js";
import { html } from "../view.js";
import { Field } from "./field.js";

/**
 * `params` is a list of [name, text], and `fields` are what the plan takes. One with no field is a row of
 * a name and a value, and so is one that was added by hand, which has a third member until it is checked.
 */
export function Parameters({ params, fields, onChange }) {
  const rowOf = ({ name }) => params.findIndex((row) => row[0] === name && !row[2]);
  const inFields = new Set(fields.map(rowOf));
  const setText = (field) => (text) => {
    const row = rowOf(field), given = text ? [[field.name, text]] : [];
    onChange(row < 0 ? [...params, ...given] : params.toSpliced(row, 1, ...given));
  };
  const entry = (row, part) => ({
    value: params[row][part],
    onInput: ({ target }) => onChange(params.with(row, params[row].with(part, target.value))),
  });
  return html`
    ${fields.length ? html`
      <div class="form">${fields.map((field) => html`
        <${Field} key=${field.name} field=${field} text=${params[rowOf(field)]?.[1] ?? ""} onText=${setText(field)} />`)}
      </div>` : html`<p class="muted">${t("Once the plan is checked, its parameters are listed here.")}</p>`}
    ${params.map((_, row) => !inFields.has(row) && html`
      <div class="row">
        <input aria-label=${t("Name of parameter {0}", row + 1)} placeholder=${t("Name")} ...${entry(row, 0)} />
        <textarea class="grow" rows="1" name=${params[row][0]} aria-label=${t("Value of parameter {0}", row + 1)} placeholder=${t("Value")} ...${entry(row, 1)} />
        <button type="button" class="link" aria-label=${t("Remove parameter {0}", row + 1)}
          onClick=${() => onChange(params.toSpliced(row, 1))}>${t("Remove")}</button>
      </div>`)}
    <div><button type="button" class="link" onClick=${() => onChange([...params, ["", "", true]])}>${t("Add a parameter")}</button></div>`;
}

export const Answers = ({ answers, onChange }) => answers.map((each, index) => {
  const entry = { value: each.answer, onInput: ({ target }) => onChange(answers.with(index, { ...each, answer: target.value })) };
  return html`
    <label><span class="text">${each.question}</span>
      ${each.options.length
        ? html`<select ...${entry}>${each.options.map((option, place) => html`<option value=${option}>${each.labels[place]}</option>`)}</select>`
        : html`<input required ...${entry} />`}
    </label>`;
});
