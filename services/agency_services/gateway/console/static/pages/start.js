// From a goal and files to a checked plan, and from that to a run.

import { post, requestId, useAction, useLive } from "../api.js";
import { useDraft } from "../draft.js";
import { t } from "../language.js";
import { Code, Pending, Problem } from "../parts/basics.js";
import { Datasets } from "../parts/datasets.js";
import { Graph } from "../parts/graph.js";
import { Answers, Parameters } from "../parts/parameters.js";
import { Remedies } from "../parts/remedies.js";
import { allStored, listed, timezone, Uploads } from "../parts/uploads.js";
import { adjust, runLink } from "../route.js";
import { html, useEffect, useRef, useState } from "../view.js";

const BLANK = { goal: "", params: [], fields: [], answers: [], others: [], files: [], connection: "", dry_run: false };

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

/** The form, filled in with what an earlier run was given. */
function Again({ id, remedy }) {
  const { data, error } = useLive(`runs/${encodeURIComponent(id)}/given`);
  if (!data) return html`<${Pending} error=${error} />`;
  return html`<${Order} again=${id} remedy=${remedy} blank=${{ ...BLANK, ...data, files: listed(data.files) }} />`;
}

export const StartPage = ({ query: { again, ...remedy } }) =>
  again ? html`<${Again} key=${again} id=${again} remedy=${remedy} />` : html`<${Order} again="" blank=${BLANK} />`;

/** `remedy` is a choice that was made on the failed run's page. */
function Order({ again, blank, remedy }) {
  const [form, setForm] = useDraft(`order ${again}`, blank), { files } = form;
  const [checked, setChecked] = useDraft(`plan ${again}`);
  const { act, busy, error, remedies } = useAction(), outcome = useRef(), sheet = useRef();
  const [wanted, setWanted] = useState();
  const setFiles = (change) => setForm((form) => ({ ...form, files: change(form.files) }));
  const set = (name, value) => setForm((form) => ({ ...form, [name]: value }));
  const field = (name) => ({ value: form[name], onInput: ({ target }) => set(name, target.value) });
  // A plan is shown only for the very goal and files that it was made for.
  const params = form.params.map(([name, text]) => [name.trim(), text]).filter((pair) => pair.some(Boolean));
  const given = JSON.stringify({ ...form, params, fields: [] }), current = checked?.given === given && checked;
  // On a phone, the plan or the refusal would appear below the screen.
  useEffect(() => {
    if (current || error) outcome.current.scrollIntoView({ block: "nearest" });
  }, [current, error]);

  const fileField = () => sheet.current.querySelector("input[type=file]");
  function mend({ kind, name = "", value = "" }) {
    setWanted({ kind, name });
    if (kind !== "parameter") return;
    setForm((form) => {
      const has = form.params.some((row) => row[0] === name);
      if (!value && (has || form.fields.some((field) => field.name === name))) return form;
      return { ...form, params: [...form.params.filter((row) => row[0] !== name), [name, value]] };
    });
  }
  useEffect(() => {
    if (!remedy?.kind) return;
    mend(remedy);
    adjust({ kind: "", name: "", value: "" }); // or a reload would undo what is typed next
  }, []);
  useEffect(() => {
    if (!wanted) return;
    const control = wanted.kind === "input" ? fileField() : sheet.current.querySelector(`[name="${CSS.escape(wanted.name)}"]`);
    control?.closest("details")?.setAttribute("open", "");
    control?.focus();
  }, [wanted]);
  function choose(choice) {
    mend(choice);
    if (choice.kind === "input") fileField().click();
  }

  function check(event) {
    event.preventDefault();
    act(async () => {
      const order = {
        goal: form.goal,
        dry_run: form.dry_run,
        connection: form.connection.trim(),
        params: [...params, ...form.answers.map(({ name, answer }) => [name, answer])],
        rerun_of: again,
        kept: form.others.map(({ index }) => index),
        files: files.map(({ name, file }) => ({ name: name.trim(), file })),
        timezone: timezone(),
        request_id: requestId(),
      };
      setChecked();
      const { fields, ...plan } = await post("plans", order);
      setChecked({ given, order, ...plan });
      setForm((form) => ({ ...form, fields, params: form.params.map((row) => row.slice(0, 2)) }));
    });
  }
  const run = () => act(async () => {
    const { run_id } = await post("runs", { ...current.order, plan: current.plan });
    setChecked();
    location.assign(runLink(run_id));
  });
  return html`
    <div class="column">
      <h1>${again ? t("Change and run again") : t("Start a run")}</h1>
      <form class="card stack" ref=${sheet} onSubmit=${check}>
        <label>${t("Goal")}
          <textarea rows="3" required=${!again} placeholder=${t("Say what you want, in plain words")} ...${field("goal")} />
        </label>
        ${!again && html`<${Examples} typed=${form.goal} onChoose=${(goal) => set("goal", goal)} />`}
        <${Uploads} files=${files} onChange=${setFiles} label=${t("Files")} named
          name=${(wanted?.kind === "input" && wanted.name) || blank.files.find(({ title }) => !/\.ya?ml$/.test(title))?.name} />
        ${form.others.map((other) => html`
          <div class="file" key=${other.index}>
            <b>${other.name}</b><span class="text">${other.text}</span>
            <button type="button" class="link" aria-label=${t("Remove {0}", other.name)}
              onClick=${() => set("others", form.others.filter((each) => each !== other))}>${t("Remove")}</button>
          </div>`)}
        ${!again && html`
          <${Datasets} chosen=${form} goal=${form.goal} onGoal=${(goal) => set("goal", goal)} onFiles=${setFiles}
            onChoose=${(data) => setForm((form) => ({ ...form, ...data }))} />`}
        <${Answers} answers=${form.answers} onChange=${(answers) => set("answers", answers)} />
        <details open=${blank.params.length > 0 || blank.dry_run}>
          <summary>${t("Parameters and options")}</summary>
          <div class="stack">
            <${Parameters} params=${form.params} fields=${form.fields} onChange=${(params) => set("params", params)} />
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
      <div ref=${outcome}>
        <${Problem} error=${error} />
        <${Remedies} remedies=${remedies} onChoose=${choose} />
        ${current && html`
          <section class="card stack">
            <div class="row spread">
              <h2>${t("The checked plan")}</h2>
              <button class="primary" disabled=${busy} onClick=${run}>${t("Run it")}</button>
            </div>
            <${Graph} graph=${current.graph} />
            <details><summary>${t("As a plan file")}</summary><${Code} text=${current.yaml} /></details>
          </section>`}
      </div>
    </div>`;
}
