// A form for one agent, made from its input schema. The mesh parses each text by that schema.

import { post, requestId, useAction } from "../api.js";
import { useDraft } from "../draft.js";
import { t } from "../language.js";
import { runLink } from "../route.js";
import { html } from "../view.js";
import { Problem } from "./basics.js";
import { allStored, timezone, Uploads } from "./uploads.js";

/** The forms that a value may take, with references followed and without null. */
function formsOf(schema, root, depth = 0) {
  if (depth > 8) return [];
  const own = root.$defs?.[schema.$ref?.split("/").pop()];
  if (own) return formsOf({ ...own, ...schema, $ref: own.$ref }, root, depth + 1);
  const choices = schema.anyOf ?? schema.oneOf;
  if (choices) return choices.flatMap((choice) => formsOf(choice, root, depth + 1));
  return schema.type === "null" ? [] : [schema];
}

function fieldOf(name, schema, root) {
  const forms = formsOf(schema, root);
  const isFile = (form) => [form["x-kind"]].flat().includes("file");
  const holdsFiles = (form) => isFile(form) || (form.items && formsOf(form.items, root).some(isFile));
  const typed = forms.filter((form) => !holdsFiles(form) && form["x-kind"] !== "database");
  const listed = typed.map((form) => form.enum ?? (form.type === "boolean" ? [true, false] : null));
  return {
    name,
    hint: schema.description,
    required: root.required?.includes(name),
    preset: schema.default == null ? "" : JSON.stringify(schema.default),
    files: forms.some(holdsFiles),
    types: typed.map((form) => (["object", "array"].includes(form.type) ? "JSON" : form.type ?? "JSON")),
    options: typed.length > 0 && listed.every(Boolean) && listed.flat().map(String),
    database: forms.some((form) => form["x-kind"] === "database"),
  };
}

function Field({ field, entry, files, onFiles }) {
  const { name, options, types } = field;
  const common = { ...entry(name), required: field.required && !field.files && !field.database, placeholder: field.preset };
  const long = types.includes("JSON") || (types.includes("string") && field.required);
  const title = html`<span>${name}${field.required && " *"} <span class="muted">${[...new Set(types)].join(" | ")}</span></span>`;
  return html`
    ${types.length ? html`
      <label>${title}
        ${options
          ? html`<select ...${common}><option value="">${field.preset}</option>${options.map((option) => html`<option>${option}</option>`)}</select>`
          : long ? html`<textarea rows="2" ...${common} />` : html`<input ...${common} />`}
      </label>` : html`<b>${title}</b>`}
    ${field.hint && html`<span class="muted">${field.hint}</span>`}
    ${field.files && html`<${Uploads} files=${files} onChange=${onFiles} label=${t("Files for {0}", name)} />`}
    ${field.database && html`<input ...${entry("@")} placeholder="@warehouse" aria-label=${t("A database connection from the mesh's settings")} />`}`;
}

export function Trial({ agent }) {
  const root = agent.input_schema, { act, busy, error } = useAction();
  const fields = Object.entries(root.properties ?? {}).map(([name, schema]) => fieldOf(name, schema, root));
  const [draft, setDraft] = useDraft(`try ${agent.name}`, { texts: [], files: [] });
  const texts = new Map(draft.texts), files = new Map(draft.files);
  // A change makes it another order. Without one, pressing again cannot start a second run.
  const edit = (part, name, next) => setDraft((draft) => {
    const values = new Map(draft[part]);
    return { ...draft, [part]: [...values.set(name, next(values.get(name)))], request_id: undefined };
  });
  const change = (name) => (next) => edit("files", name, (some) => next(some ?? []));
  const entry = (name) => ({ name, value: texts.get(name) ?? "", onInput: ({ target }) => edit("texts", name, () => target.value) });
  function submit(event) {
    event.preventDefault();
    const typed = new FormData(event.target), request_id = draft.request_id ?? requestId();
    setDraft({ ...draft, request_id });
    const order = {
      capability: agent.capability,
      goal: t("Try {0}", agent.name),
      params: [...typed].filter(([name, text]) => text && name !== "@"),
      connection: typed.get("@") ?? "",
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
      ${fields.map((field) => html`<${Field} field=${field} entry=${entry} files=${files.get(field.name) ?? []} onFiles=${change(field.name)} />`)}
      <${Problem} error=${error} />
      <div><button class="primary" disabled=${busy || !allStored([...files.values()].flat())}>${t("Run it")}</button></div>
    </form>`;
}
