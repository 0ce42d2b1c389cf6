// A stored file, to save or to look into.

import { fetchFile, useAction } from "../api.js";
import { bytes, t } from "../language.js";
import { html, useEffect, useState } from "../view.js";
import { Code, Problem } from "./basics.js";
import { Frame } from "./frame.js";

const MOST_SHOWN = 2e6;

function kindOf({ media_type: type, size }) {
  if (size > MOST_SHOWN) return null;
  if (type === "text/html" || type === "image/svg+xml") return "page";
  if (type === "image/png" || type === "image/jpeg") return "picture";
  return type.startsWith("text/") || type === "application/json" ? "text" : null;
}

export async function saveAs(name, response) {
  const link = document.createElement("a");
  Object.assign(link, { href: URL.createObjectURL(await response.blob()), download: name }).click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export function StoredFile({ file, submitter }) {
  const { act, busy, error } = useAction();
  const [shown, setShown] = useState(null);
  const kind = kindOf(file);
  const address = async () => URL.createObjectURL(await (await fetchFile(file, submitter)).blob());
  useEffect(() => () => kind === "picture" && shown && URL.revokeObjectURL(shown), [shown]);

  const save = async () => saveAs(file.name.split("/").pop(), await fetchFile(file, submitter));
  async function toggle() {
    if (shown !== null) return setShown(null);
    setShown(await (kind === "picture" ? address() : (await fetchFile(file, submitter)).text()));
  }
  return html`
    <div class="file">
      <b title=${file.object}>${file.name}</b>
      <span class="row">
        <span class="muted">${bytes(file.size)}</span>
        ${kind && html`
          <button class="link" aria-expanded=${shown !== null} aria-label=${t("View {0}", file.name)}
            onClick=${() => act(toggle)}>${t("View")}</button>`}
        <button class="link" disabled=${busy} aria-label=${t("Download {0}", file.name)}
          onClick=${() => act(save)}>${t("Download")}</button>
      </span>
    </div>
    <${Problem} error=${error} />
    ${shown !== null && {
      page: html`<${Frame} page=${shown} title=${file.name} />`,
      picture: html`<img class="picture" src=${shown} alt=${file.name} />`,
      text: html`<${Code} text=${shown} />`,
    }[kind]}`;
}
