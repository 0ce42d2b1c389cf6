// Files that a person has dropped or chosen. Each is stored at once, and named by its hash.

import { requestId, upload, useAction } from "../api.js";
import { bytes, t } from "../language.js";
import { html, useEffect, useState } from "../view.js";
import { Problem } from "./basics.js";

/** `onChange` takes a function of the list, as uploads end in any order. A new file is the input `name`. */
export function Uploads({ files, onChange, label, named = false, name = "" }) {
  const { act, error } = useAction();
  const [over, setOver] = useState(false);
  function add(chosen) {
    act(() => Promise.all([...chosen].map(async (local) => {
      const id = requestId();
      onChange((files) => [...files, { id, title: local.name, name }]);
      try {
        change(id, { file: await upload(local) });
      } catch (failure) {
        remove(id);
        throw failure;
      }
    })));
  }
  const change = (id, fields) => onChange((files) => files.map((each) => (each.id === id ? { ...each, ...fields } : each)));
  const remove = (id) => onChange((files) => files.filter((each) => each.id !== id));
  // A draft may hold an upload that was cut short by leaving the page.
  useEffect(() => {
    const cut = files.filter(({ file }) => !file);
    cut.forEach(({ id }) => remove(id));
    if (cut.length) act(() => Promise.reject(new Error(t("{0} was not uploaded in full. Choose it again.", cut.map(({ title }) => title).join(", ")))));
  }, []);
  function drag(event) {
    event.preventDefault();
    setOver(event.type === "dragover");
    if (event.type === "drop") add(event.dataTransfer.files);
  }
  return html`
    <label class="drop ${over ? "over" : ""}" onDragOver=${drag} onDragLeave=${drag} onDrop=${drag}>
      <input type="file" multiple aria-label=${label}
        onChange=${({ target }) => { add(target.files); target.value = ""; }} />
      ${t("Drop files here, or choose them")}
    </label>
    ${files.map(({ id, title, file, name }) => html`
      <div class="file" key=${id}>
        <b>${title}</b>
        <span class="muted">${file ? bytes(file.size) : t("Uploading…")}</span>
        ${named && files.length > 1 && html`
          <input value=${name} aria-label=${t("Input name for {0}", title)} placeholder=${t("Input name (optional)")}
            onInput=${({ target }) => change(id, { name: target.value })} />`}
        <button type="button" class="link" aria-label=${t("Remove {0}", title)} onClick=${() => remove(id)}>${t("Remove")}</button>
      </div>`)}
    <${Problem} error=${error} />`;
}

/** Files that the mesh has already, as entries of that list. */
export const listed = (files) => files.map((file) => ({ ...file, id: requestId() }));
export const allStored = (files) => files.every(({ file }) => file);
export const timezone = () => Intl.DateTimeFormat().resolvedOptions().timeZone;
