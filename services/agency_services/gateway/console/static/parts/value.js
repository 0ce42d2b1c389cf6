// A JSON value for a person to read, from the tree that the gateway makes of it.

import { number, t } from "../language.js";
import { html, useState } from "../view.js";
import { StoredFile } from "./file.js";

const AT_FIRST = 50;
// These could hide or reorder what a person is about to approve.
const UNSEEN = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ufeff]/g;

export const visible = (text) =>
  text.replace(UNSEEN, (sign) => `\\u${sign.charCodeAt(0).toString(16).padStart(4, "0")}`);

const isWords = ({ list }) => list.every((item) => "literal" in item || item.text?.length < 50);

/** With `whole`, nothing is folded away. */
export function Value({ tree, submitter, whole = false, depth = 0 }) {
  const [most, setMost] = useState(whole ? Infinity : depth < 2 || (tree.list && isWords(tree)) ? AT_FIRST : 0);
  if ("text" in tree) return html`<span class="text">${visible(tree.text) || '""'}</span>`;
  if ("literal" in tree) return html`<code>${tree.literal}</code>`;
  const members = tree.list ?? tree.object ?? [];
  if (!members.length && !tree.file) return html`<code>${tree.list ? "[]" : "{}"}</code>`;
  const limit = tree.file && !whole && most <= AT_FIRST ? 0 : most;
  const shown = members.slice(0, limit), left = members.length - shown.length;
  const inner = (tree) =>
    html`<${Value} tree=${tree} submitter=${submitter} whole=${whole} depth=${depth + 1} />`;
  return html`
    ${tree.file && html`<${StoredFile} key=${tree.file.object} file=${tree.file} submitter=${submitter} />`}
    ${tree.too_large && html`<p class="muted">${t("This value is too large to show. It is in this file.")}</p>`}
    ${shown.length > 0 && (tree.list
      ? html`<ul class="value ${isWords(tree) ? "words" : ""}">${shown.map((item) => html`<li>${inner(item)}</li>`)}</ul>`
      : html`<dl class="value">${shown.map(([name, member]) => html`
          <div class=${(member.list?.length && !isWords(member)) || (member.object?.length && !member.file) ? "nested" : ""}>
            <dt>${visible(name)}</dt><dd>${inner(member)}</dd>
          </div>`)}</dl>`)}
    ${left > 0 && html`
      <button class="link" onClick=${() => setMost(most + 1000)}>${t("Show {0} more", number(left))}</button>`}`;
}
