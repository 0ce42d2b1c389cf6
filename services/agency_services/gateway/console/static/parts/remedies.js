// What would mend an error, as buttons. A remedy is a parameter or an input to give.

import { t } from "../language.js";
import { withQuery } from "../route.js";
import { html } from "../view.js";
import { Uploads } from "./uploads.js";

/** One for each value that a remedy proposes, or one with no value. */
const choicesIn = (remedies) =>
  remedies.flatMap(({ kind, name, values }) =>
    (kind === "parameter" && values.length ? values : [""]).map((value) => ({ kind, name, value })));

function label({ kind, name, value }) {
  if (kind === "input") return name ? t("Add a file for “{0}”", name) : t("Add a file");
  return value ? t("Set “{0}” to “{1}”", name, value) : t("Set “{0}”", name);
}

export const Remedies = ({ remedies, onChoose }) => remedies.length > 0 && html`
  <div class="row remedies">${choicesIn(remedies).map((choice) => html`
    <button type="button" onClick=${() => onChoose(choice)}>${label(choice)}</button>`)}
  </div>`;

/** Start, with all that a run was given, and ready for this choice. */
export const mendingLink = (run, choice) => withQuery("#/start", { again: run.run_id, ...choice });

/**
 * For a form with no parameters or files of its own: a chosen remedy becomes its field.
 * `given` has `params`, `files` and the `input` that a new file is. `onChange` takes a function of it.
 */
export function RemedyFields({ remedies, given: { params = [], files = [], input }, onChange }) {
  const setParam = (name, value) => onChange((given) => ({ ...given, params: [...new Map(given.params).set(name, value)] }));
  const choose = ({ kind, name, value }) =>
    kind === "input" ? onChange((given) => ({ ...given, input: name })) : setParam(name, value);
  return html`
    <${Remedies} remedies=${remedies} onChoose=${choose} />
    ${params.map(([name, value]) => html`
      <label key=${name}>${name}<input value=${value} onInput=${({ target }) => setParam(name, target.value)} /></label>`)}
    ${input !== undefined && html`
      <${Uploads} files=${files} label=${t("Files")} name=${input}
        onChange=${(change) => onChange((given) => ({ ...given, files: change(given.files ?? []) }))} />`}`;
}

/** What those fields hold, as a run takes it. */
export const givenIn = ({ params = [], files = [] }) => ({
  params: params.filter(([, value]) => value),
  files: files.map(({ name, file }) => ({ name, file })),
});
