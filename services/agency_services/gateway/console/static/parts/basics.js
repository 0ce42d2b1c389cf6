// Small pieces that most pages use.

import { t } from "../language.js";
import { adjust, here } from "../route.js";
import { html, useEffect, useRef } from "../view.js";

export const stateNames = () => ({
  pending: t("Pending"),
  running: t("Running"),
  blocked: t("Blocked"),
  done: t("Done"),
  failed: t("Failed"),
  skipped: t("Skipped"),
  cancelled: t("Cancelled"),
  interrupted: t("Interrupted"),
});

export const State = ({ state }) => html`<span class="state ${state}">${stateNames()[state]}</span>`;

export const Problem = ({ error }) => error && html`<p class="problem" role="alert">${error}</p>`;

export const Empty = ({ children }) => html`<p class="empty">${children}</p>`;

/** What a page shows until its data is there. */
export const Pending = ({ error }) =>
  error ? html`<${Problem} error=${error} />` : html`<p class="empty" role="status">${t("Loading…")}</p>`;

export const Code = ({ text }) => html`<pre tabindex="0">${text}</pre>`;

export const Table = ({ label, heads, kind = "", children }) => html`
  <div class="scroll" role="group" aria-label=${label} tabindex="0">
    <table class=${kind}>
      <thead><tr>${heads.map((head) => html`<th scope="col">${head}</th>`)}</tr></thead>
      <tbody>${children}</tbody>
    </table>
  </div>`;

/** Names and values. A pair without a value is left out. */
export const Pairs = ({ pairs, kind = "" }) => html`
  <dl class="pairs ${kind}">
    ${pairs.filter(([, value]) => value).map(([name, value]) => html`
      <div><dt>${name}</dt><dd>${value}</dd></div>`)}
  </dl>`;

export const Tabs = ({ tabs, chosen }) => html`
  <nav class="tabs" aria-label=${t("Views")}>
    ${Object.entries(tabs).map(([tab, label]) => html`
      <a href=${here({ tab })} aria-current=${tab === chosen ? "true" : undefined}>${label}</a>`)}
  </nav>`;

export function Checks({ checks }) {
  const outcomes = {
    passed: ["done", t("Passed")],
    failed: ["failed", t("Failed")],
    not_run: ["skipped", t("Not run")],
  };
  return html`<${Pairs} pairs=${checks.map(([name, outcome, detail]) => [
    name,
    html`<span class="state ${outcomes[outcome][0]}">${outcomes[outcome][1]}</span> ${detail}`,
  ])} />`;
}

/** A search box and a choice of states, both kept in the address. */
export function Filters({ query, label, states }) {
  const timer = useRef(), box = useRef();
  // Back changes the address, and the box follows it.
  useEffect(() => {
    if (!timer.current) box.current.value = query.search ?? "";
  }, [query.search]);
  function typed({ target }) {
    clearTimeout(timer.current);
    timer.current = setTimeout(() => {
      timer.current = null;
      if (target.isConnected) adjust({ search: target.value, page: "" });
    }, 200);
  }
  return html`
    <div class="row" role="search">
      <input type="search" ref=${box} aria-label=${label} placeholder=${label} onInput=${typed} />
      ${states && html`
        <select aria-label=${t("State")} value=${query.state ?? ""}
          onChange=${({ target }) => adjust({ state: target.value, page: "" })}>
          <option value="">${t("Any state")}</option>
          ${states.map((state) => html`<option value=${state}>${stateNames()[state]}</option>`)}
        </select>`}
    </div>`;
}
