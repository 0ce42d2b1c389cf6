// A form for one agent, made from its input schema. The mesh parses each text by that schema.

import { post, requestId, useAction } from "../api.js";
import { t } from "../language.js";
import { runLink } from "../route.js";
import { html, useState } from "../view.js";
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

function Field({ field, files, onFiles }) {
  const { name, options, types } = field;
  const common = { name, required: field.required && !field.files && !field.database, placeholder: field.preset };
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
    ${field.database && html`<input name="@" placeholder="@warehouse" aria-label=${t("A database connection from the mesh's settings")} />`}`;
}

export function Trial({ agent }) {
  const root = agent.input_schema, { act, busy, error } = useAction();
  const fields = Object.entries(root.properties ?? {}).map(([name, schema]) => fieldOf(name, schema, root));
  const [files, setFiles] = useState(new Map());
  const change = (name) => (edit) => setFiles((all) => new Map(all).set(name, edit(all.get(name) ?? [])));
  function submit(event) {
    event.preventDefault();
    const typed = new FormData(event.target);
    const order = {
      capability: agent.capability,
      goal: t("Try {0}", agent.name),
      params: [...typed].filter(([name, text]) => text && name !== "@"),
      connection: typed.get("@") ?? "",
      files: [...files].flatMap(([name, some]) => some.map(({ file }) => ({ name, file }))),
      timezone: timezone(),
      request_id: requestId(),
    };
    act(async () => location.assign(runLink((await post("runs", order)).run_id, { task: "call" })));
  }
  return html`
    <form class="stack" onSubmit=${submit}>
      ${fields.map((field) => html`<${Field} field=${field} files=${files.get(field.name) ?? []} onFiles=${change(field.name)} />`)}
      <${Problem} error=${error} />
      <div><button class="primary" disabled=${busy || !allStored([...files.values()].flat())}>${t("Run it")}</button></div>
    </form>`;
}
