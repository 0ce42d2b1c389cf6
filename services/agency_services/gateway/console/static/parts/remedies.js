// What would mend an error, as buttons. A remedy is a parameter or an input to give.

import { t } from "../language.js";
import { withQuery } from "../route.js";
import { html } from "../view.js";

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
