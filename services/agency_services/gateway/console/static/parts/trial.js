// A form for one agent, made from its input schema.

import { post, requestId, useAction } from "../api.js";
import { useDraft } from "../draft.js";
import { t } from "../language.js";
import { runLink } from "../route.js";
import { html } from "../view.js";
import { Problem } from "./basics.js";
import { Field } from "./field.js";
import { allStored, timezone, Uploads } from "./uploads.js";

/** What is typed, uploaded or named for one input. */
const Input = ({ field, texts, onText, files, onFiles }) => html`
  ${field.types.length
    ? html`<${Field} field=${field} text=${texts.get(field.name) ?? ""} onText=${onText(field.name)} />`
    : html`<div class="field"><b>${field.name}${field.required && " *"}</b><span class="muted">${field.hint}</span></div>`}
  ${field.files && html`<${Uploads} files=${files} onChange=${onFiles} label=${t("Files for {0}", field.name)} />`}
  ${field.database && html`
    <input value=${texts.get("@") ?? ""} onInput=${({ target }) => onText("@")(target.value)} placeholder="@warehouse"
      aria-label=${t("A database connection from the mesh's settings")} />`}`;

export function Trial({ agent }) {
  const { fields } = agent, { act, busy, error } = useAction();
  const [draft, setDraft] = useDraft(`try ${agent.name}`, { texts: [], files: [] });
  const texts = new Map(draft.texts), files = new Map(draft.files);
  // A change makes it another order. Without one, pressing again cannot start a second run.
  const edit = (part, name, next) => setDraft((draft) => {
    const values = new Map(draft[part]);
    return { ...draft, [part]: [...values.set(name, next(values.get(name)))], request_id: undefined };
  });
  const change = (name) => (next) => edit("files", name, (some) => next(some ?? []));
  const onText = (name) => (text) => edit("texts", name, () => text);
  function submit(event) {
    event.preventDefault();
    const request_id = draft.request_id ?? requestId();
    setDraft({ ...draft, request_id });
    const order = {
      capability: agent.capability,
      agent: agent.name,
      goal: t("Try {0}", agent.name),
      params: fields.map(({ name }) => [name, texts.get(name)]).filter(([, text]) => text),
      connection: texts.get("@") ?? "",
      files: [...files].flatMap(([name, some]) => some.map(({ file }) => ({ name, file }))),
      timezone: timezone(),
      request_id,
    };
    act(async () => {
      const { run_id } = await post("runs", order);
      setDraft((draft) => ({ ...draft, request_id: undefined }));
      location.assign(runLink(run_id, { task: "call" }));
    });
  }
  return html`
    <form class="stack" onSubmit=${submit}>
      ${fields.map((field) => html`
        <${Input} field=${field} texts=${texts} onText=${onText} files=${files.get(field.name) ?? []} onFiles=${change(field.name)} />`)}
      <${Problem} error=${error} />
      <div><button class="primary" disabled=${busy || !allStored([...files.values()].flat())}>${t("Run it")}</button></div>
    </form>`;
}
