// From a goal and files to a checked plan, and from that to a run.

import { post, requestId, useAction, useLive } from "../api.js";
import { useDraft } from "../draft.js";
import { t } from "../language.js";
import { Code, Problem } from "../parts/basics.js";
import { Graph } from "../parts/graph.js";
import { allStored, timezone, Uploads } from "../parts/uploads.js";
import { runLink } from "../route.js";
import { html } from "../view.js";

function parameters(text) {
  return text.split("\n").filter((line) => line.trim()).map((line) => {
    const [, name, value] = line.match(/^([^=]+)=(.*)$/) ?? [];
    if (!name) throw new Error(t("Write each parameter as NAME=VALUE. This line is not: {0}", line));
    return [name.trim(), value.trim()];
  });
}

/** An example never takes the place of a goal that was typed. */
function Examples({ typed, onChoose }) {
  const chinese = document.documentElement.lang !== "en";
  const goals = (useLive("agents").data ?? [])
    .filter((agent) => agent.review && !agent.unready)
    .map(({ examples }) => examples.find((text) => /\p{Script=Han}/u.test(text) === chinese))
    .filter(Boolean);
  return goals.length > 0 && html`
    <div class="row examples">
      <span class="muted">${t("For example:")}</span>
      ${goals.slice(0, 5).map((goal) => html`
        <button type="button" disabled=${typed.trim() && !goals.includes(typed)} onClick=${() => onChoose(goal)}>${goal}</button>`)}
    </div>`;
}

export function StartPage() {
  const [form, setForm] = useDraft("goal", { goal: "", params: "", connection: "", dry_run: false });
  const [files, setFiles] = useDraft("files", []);
  const [checked, setChecked] = useDraft("plan");
  const { act, busy, error } = useAction();
  const set = (name, value) => setForm((form) => ({ ...form, [name]: value }));
  const field = (name) => ({ value: form[name], onInput: ({ target }) => set(name, target.value) });
  // A plan is shown only for the very goal and files that it was made for.
  const given = JSON.stringify([form, files]), current = checked?.given === given && checked;

  function check(event) {
    event.preventDefault();
    act(async () => {
      const order = {
        ...form,
        connection: form.connection.trim(),
        params: parameters(form.params),
        files: files.map(({ name, file }) => ({ name: name.trim(), file })),
        timezone: timezone(),
        request_id: requestId(),
      };
      setChecked();
      setChecked({ given, order, ...(await post("plans", order)) });
    });
  }
  const run = () => act(async () => {
    const { run_id } = await post("runs", { ...current.order, plan: current.plan });
    setChecked();
    location.assign(runLink(run_id));
  });
  return html`
    <div class="column">
      <h1>${t("Start a run")}</h1>
      <form class="card stack" onSubmit=${check}>
        <label>${t("Goal")}
          <textarea rows="3" required placeholder=${t("Say what you want, in plain words")} ...${field("goal")} />
        </label>
        <${Examples} typed=${form.goal} onChoose=${(goal) => set("goal", goal)} />
        <${Uploads} files=${files} onChange=${setFiles} label=${t("Files")} named />
        <details>
          <summary>${t("More options")}</summary>
          <div class="stack">
            <label>${t("Parameters, one NAME=VALUE a line")}<textarea rows="2" ...${field("params")} /></label>
            <label>${t("A database connection from the mesh's settings")}
              <input placeholder="@warehouse" pattern="\\s*@?[\\w.\\-]*\\s*" ...${field("connection")} />
            </label>
            <label class="check">
              <input type="checkbox" checked=${form.dry_run} onChange=${({ target }) => set("dry_run", target.checked)} />
              ${t("Dry run: fake models, and no effects")}
            </label>
          </div>
        </details>
        <div class="row">
          <button class=${current ? "" : "primary"} disabled=${busy || !allStored(files)}>${t("Check the plan")}</button>
          <span class="muted" role="status">${busy && t("Working…")}</span>
        </div>
      </form>
      <${Problem} error=${error} />
      ${current && html`
        <section class="card stack">
          <div class="row spread">
            <h2>${t("The checked plan")}</h2>
            <button class="primary" disabled=${busy} onClick=${run}>${t("Run it")}</button>
          </div>
          <${Graph} graph=${current.graph} />
          <details><summary>${t("As a plan file")}</summary><${Code} text=${current.yaml} /></details>
        </section>`}
    </div>`;
}
