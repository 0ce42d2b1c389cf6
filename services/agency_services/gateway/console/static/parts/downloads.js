// A run's main files in each format, and all of them as a zip.

import { fetchFile, post, send, useAction } from "../api.js";
import { t } from "../language.js";
import { html } from "../view.js";
import { Problem } from "./basics.js";
import { saveAs } from "./file.js";

const FORMATS = { "report.xlsx": "Excel", "report.pdf": "PDF", "report.html": "HTML", "answer.csv": "CSV" };
const RENDERED = { "report.xlsx": "xlsx", "report.pdf": "pdf" };

/** On her `own` run, a format that it lacks is made when she asks for it. */
export function Downloads({ run, own }) {
  const { act, busy, error } = useAction();
  const offer = (label, name, load) => html`
    <button disabled=${busy} onClick=${() => act(async () => saveAs(name, await load()))}>${label}</button>`;
  const stored = (name) => run.files.find((file) => file.name === name);
  const rendered = (name) =>
    post(`runs/${run.run_id}/export`, { format: RENDERED[name], goal: t("{0} of run {1}", FORMATS[name], run.run_id) });
  const offered = Object.keys(FORMATS).filter((name) => stored(name) || (own && RENDERED[name] && stored("facts.json")));
  return html`
    <div class="row downloads" role="group" aria-label=${t("Download")}>
      <span class="muted">${t("Download")}</span>
      ${offered.map((name) => offer(FORMATS[name], name, async () => fetchFile(stored(name) ?? (await rendered(name)), run.submitter)))}
      ${offer(t("Everything as a zip"), `${run.run_id}.zip`, () => send(`runs/${run.run_id}/archive`))}
      <span class="muted" role="status">${busy && t("Working…")}</span>
    </div>
    <${Problem} error=${error} />`;
}
