// Files that a person has dropped or chosen. Each is stored at once, and named by its hash.

import { upload, useAction } from "../api.js";
import { bytes, t } from "../language.js";
import { html, useState } from "../view.js";
import { Problem } from "./basics.js";

/** `onChange` takes a function of the list, as uploads end in any order. */
export function Uploads({ files, onChange, label, named = false }) {
  const { act, error } = useAction();
  const [over, setOver] = useState(false);
  function add(chosen) {
    const added = [...chosen].map((local) => ({ local, name: "" }));
    onChange((files) => [...files, ...added]);
    act(() => Promise.all(added.map(async ({ local }) => {
      try {
        change(local, { file: await upload(local) });
      } catch (failure) {
        remove(local);
        throw failure;
      }
    })));
  }
  const change = (local, fields) =>
    onChange((files) => files.map((each) => (each.local === local ? { ...each, ...fields } : each)));
  const remove = (local) => onChange((files) => files.filter((each) => each.local !== local));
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
    ${files.map(({ local, file, name }) => html`
      <div class="file" key=${local}>
        <b>${local.name}</b>
        <span class="muted">${file ? bytes(file.size) : t("Uploading…")}</span>
        ${named && files.length > 1 && html`
          <input value=${name} aria-label=${t("Input name for {0}", local.name)} placeholder=${t("Input name (optional)")}
            onInput=${({ target }) => change(local, { name: target.value })} />`}
        <button type="button" class="link" aria-label=${t("Remove {0}", local.name)} onClick=${() => remove(local)}>${t("Remove")}</button>
      </div>`)}
    <${Problem} error=${error} />`;
}

export const allStored = (files) => files.every(({ file }) => file);
export const timezone = () => Intl.DateTimeFormat().resolvedOptions().timeZone;
