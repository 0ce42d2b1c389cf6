// How a question was read, as parts. Changing one asks again, as the thread's next turn.

import { post, requestId, useAction, useLive } from "../api.js";
import { t } from "../language.js";
import { runLink } from "../route.js";
import { html, useEffect, useMemo, useRef, useState } from "../view.js";
import { Pending, Problem } from "./basics.js";

const OWN = "own";

/** By the query's field. A part in any other field can only be removed. */
const fieldNames = () => ({
  metrics: t("Metric"),
  splits: t("Grouping"),
  filters: t("Filter"),
  period: t("Period"),
  limit: t("Top or bottom"),
});
const LISTS = ["metrics", "splits", "filters"];

/** Values that are typed, where no list could hold them all. */
const ownValues = () => ({
  period: {
    label: t("Other dates…"),
    inputs: [["first", t("From"), { type: "date" }], ["last", t("To"), { type: "date" }]],
    choice: ({ first, last }) => ({ text: `${first} – ${last}`, value: [first, last].sort() }),
  },
  limit: {
    label: t("Another number at the top…"),
    inputs: [["count", t("How many"), { type: "number", min: 1 }]],
    choice: ({ count }) => ({ text: t("the top {0}", count), value: { count: Number(count), descending: true } }),
  },
});

function Options({ choices }) {
  const option = (choice) => html`<option value=${choices.indexOf(choice)}>${choice.text}</option>`;
  return [...new Set(choices.map(({ group }) => group))].map((group) => {
    const options = choices.filter((choice) => choice.group === group).map(option);
    return group ? html`<optgroup label=${group}>${options}</optgroup>` : options;
  });
}

function Editor({ run, task, table, part, choices, onClose }) {
  const { act, busy, error } = useAction(), form = useRef();
  const [picked, setPicked] = useState(""), [typed, setTyped] = useState({});
  const attempt = useMemo(requestId, [picked, typed]), { field, place, text } = part, own = ownValues()[field];
  useEffect(() => form.current.elements[0].focus(), []);
  const ask = (goal, value) => act(async () => {
    const change = { query: table.query, field, place, value }, request_id = `${attempt} ${value === null}`;
    location.assign(runLink((await post(`runs/${run.run_id}/change`, { task_id: task, goal, change, request_id })).run_id));
  });
  function submit(event) {
    event.preventDefault();
    const choice = picked === OWN ? own.choice(typed) : choices[picked];
    ask(text ? t("Change “{0}” to “{1}”", text, choice.text) : t("Add “{0}”", choice.text), choice.value);
  }
  const removable = text && (field !== "metrics" || table.query.metrics.length > 1);
  return html`
    <form class="row fields inset" ref=${form} onSubmit=${submit} onKeyDown=${({ key }) => key === "Escape" && onClose()}>
      ${choices && html`
        <label>${fieldNames()[field]}
          <select required value=${picked} onChange=${({ target }) => setPicked(target.value)}>
            <option value="">${text}</option>
            ${own && html`<option value=${OWN}>${own.label}</option>`}
            <${Options} choices=${choices} />
          </select>
        </label>
        ${picked === OWN && own.inputs.map(([name, label, kind]) => html`
          <label>${label}
            <input required ...${kind} value=${typed[name] ?? ""} onInput=${({ target }) => setTyped({ ...typed, [name]: target.value })} />
          </label>`)}
        <button class="primary" disabled=${busy}>${t("Ask again")}</button>`}
      ${removable && html`
        <button type="button" disabled=${busy} onClick=${() => ask(t("Remove “{0}”", text), null)}>${t("Ask without it")}</button>`}
    </form>
    <${Problem} error=${error} />`;
}

export function Reading({ run, task, table }) {
  const { data: offered, error } = useLive(`objects/${table.choices.object}`);
  const [open, setOpen] = useState(null), opener = useRef();
  const additions = Object.keys(fieldNames())
    .filter((field) => offered?.[field] && (LISTS.includes(field) || !table.query[field]))
    .map((field) => ({ field, place: null, text: "" }));
  const parts = [...table.parts, ...additions], part = parts[open];
  const inUse = new Set(table.parts.map(({ text }) => text));
  function close() {
    setOpen(null);
    opener.current.focus();
  }
  function toggle(index, { currentTarget }) {
    opener.current = currentTarget;
    setOpen(index === open ? null : index);
  }
  return html`
    <div class="row reading" role="group" aria-label=${t("Read as:")}>
      <span class="muted">${t("Read as:")}</span>
      ${parts.map(({ field, text }, index) => html`
        <button class=${text ? "" : "add"} aria-expanded=${index === open} onClick=${(click) => toggle(index, click)}>
          ${text || `+ ${fieldNames()[field]}`}
        </button>`)}
    </div>
    ${part && (offered
      ? html`<${Editor} key=${open} run=${run} task=${task} table=${table} part=${part} onClose=${close}
          choices=${offered[part.field]?.filter(({ text }) => !inUse.has(text))} />`
      : html`<${Pending} error=${error} />`)}`;
}
