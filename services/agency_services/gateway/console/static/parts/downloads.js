// A run's main files in the formats that it has, and all of them as a zip.

import { fetchFile, send, useAction } from "../api.js";
import { t } from "../language.js";
import { html } from "../view.js";
import { Problem } from "./basics.js";
import { saveAs } from "./file.js";

const FORMATS = { "report.xlsx": "Excel", "report.pdf": "PDF", "report.html": "HTML", "answer.csv": "CSV" };

export function Downloads({ run }) {
  const { act, busy, error } = useAction();
  const offer = (label, name, load) => html`
    <button disabled=${busy} onClick=${() => act(async () => saveAs(name, await load()))}>${label}</button>`;
  return html`
    <div class="row downloads" role="group" aria-label=${t("Download")}>
      <span class="muted">${t("Download")}</span>
      ${run.files.filter(({ name }) => Object.hasOwn(FORMATS, name)).map((file) =>
        offer(FORMATS[file.name], file.name, () => fetchFile(file, run.submitter)))}
      ${offer(t("Everything as a zip"), `${run.run_id}.zip`, () => send(`runs/${run.run_id}/archive`))}
    </div>
    <${Problem} error=${error} />`;
}
