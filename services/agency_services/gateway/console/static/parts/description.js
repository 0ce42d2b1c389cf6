// What some data was taken to mean, as a form with the reason for each choice.

import { post, requestId, useAction } from "../api.js";
import { useDraft } from "../draft.js";
import { language, t } from "../language.js";
import { runLink } from "../route.js";
import { html, useEffect, useId, useRef, useState } from "../view.js";
import { Problem } from "./basics.js";

const BLANK = { entries: {}, calendar: {}, main: "" };
const AS_GIVEN = "as given";
/** Its controls belong to no form, so that Enter does not send the one around them. */
const APART = { form: "none" };

const identifier = (name) => (/^[a-z_][a-z0-9_]*$/.test(name) ? name : `"${name.replaceAll('"', '""')}"`);
const qualified = (table, column) => `${identifier(table)}.${identifier(column)}`;
const split = (text) => text.split(/[,，]/).map((word) => word.trim()).filter(Boolean);
const plain = (names) => names.map((name) => [name, name]);

/** With `options`, pairs of a value and its words, it is a choice. `about` has its reason, doubt or problem. */
function Setting({ label, value, options, onValue, about = {}, placeholder = "", code = false }) {
  const id = useId(), control = useRef(), { reason, doubt, problem } = about;
  useEffect(() => {
    if (!problem) return;
    control.current.closest("details").open = true;
    control.current.focus();
  }, [problem]);
  const common = {
    ...APART, id, ref: control, value: value ?? "", "aria-describedby": `${id}-about`, "aria-invalid": Boolean(problem),
    onInput: ({ target }) => onValue(target.value),
  };
  const others = value && !options?.some(([option]) => option === value) ? plain([value]) : [];
  return html`
    <div class="field ${code ? "whole" : ""}">
      <label for=${id}>${label}</label>
      ${options
        ? html`<select ...${common}>${[...options, ...others].map(([option, words]) => html`<option value=${option}>${words}</option>`)}</select>`
        : code
          ? html`<textarea class="code" rows="1" spellcheck="false" placeholder=${placeholder} ...${common} />`
          : html`<input placeholder=${placeholder} ...${common} />`}
      <div id="${id}-about">
        ${reason && html`<span class="muted">${reason === AS_GIVEN ? t("As you said") : t("Why: {0}", reason)}</span>`}
        ${doubt && html`<p class="notice blocked">${doubt}</p>`}
        <${Problem} error=${problem} />
      </div>
    </div>`;
}

/** Names with commas between them. The text is kept while it means the same, so that a comma can be typed. */
function Names({ value = [], onValue, ...rest }) {
  const [text, setText] = useState("");
  return html`<${Setting} ...${rest} value=${String(split(text)) === String(value) ? text : value.join(", ")}
    onValue=${(typed) => { setText(typed); onValue(split(typed)); }} />`;
}

/** Some values that are of use only together. `fields` are their labels, each with any options. */
function Addition({ fields, action, onAdd }) {
  const [values, setValues] = useState([]);
  function add() {
    onAdd(...values.map((value) => value.trim()));
    setValues([]);
  }
  return html`
    <div class="row fields whole">
      ${fields.map(([label, options], index) => html`
        <${Setting} label=${label} value=${values[index]} options=${options && [["", ""], ...options]}
          onValue=${(value) => setValues(Object.assign([...values], { [index]: value }))} />`)}
      <button type="button" disabled=${!fields.every((_, index) => values[index]?.trim())} onClick=${add}>${action}</button>
    </div>`;
}

function TableForm({ name, table, dataset, setting }) {
  const columns = dataset.sources[name].columns, names = plain(columns.map((column) => column.name));
  const dates = columns.filter(({ type }) => ["date", "timestamp"].includes(type));
  const unjoined = Object.keys(dataset.sources).filter((other) => other !== name && !table.joins[other]);
  const where = setting("where"), joins = setting("joins"), key = setting("key");
  const bare = (sql) => sql?.replaceAll('"', "");
  const time = dates.find((date) => [date.name, `${name}.${date.name}`].includes(bare(table.time)));
  function leaveOut(column, value) {
    const cell = qualified(name, column), test = `(${cell} is null or ${cell} <> '${value.replaceAll("'", "''")}')`;
    where.onValue(where.value?.trim() ? `(${where.value}) and ${test}` : test);
  }
  const join = (other, by) => joins.onValue({ ...table.joins, [other]: split(by) });
  const notes = dataset.notes.filter((note) => note.table === name);
  return html`
    <fieldset class="form">
      <legend>${name} <span class="muted">${table.source.join(", ")}</span></legend>
      <${Setting} label=${t("One row for each")} ...${key} value=${table.key.join(", ")} options=${[["", t("Work it out")], ...names]}
        onValue=${(value) => key.onValue(value ? [value] : [])} />
      <${Setting} label=${t("Dated by")} ...${setting("time")} value=${time ? qualified(name, time.name) : table.time}
        options=${[["", t("Work it out")], ...dates.map((date) => [qualified(name, date.name), date.name])]} />
      ${Object.entries(table.joins).map(([other, by]) => html`
        <${Setting} key=${other} label=${t("Joins {0} by", other)} about=${setting("joins", other).about} value=${by.join(", ")}
          options=${[["", t("Work it out")], ...names]} onValue=${(value) => join(other, value)} />`)}
      ${unjoined.length > 0 && html`
        <details class="whole">
          <summary>${t("Join another table")}</summary>
          <${Addition} fields=${[[t("Table"), plain(unjoined)], [t("By this column"), names]]} action=${t("Join")} onAdd=${join} />
        </details>`}
      <${Setting} label=${t("Rows that count")} ...${where} code placeholder=${t("Every row")} />
      <${Addition} fields=${[[t("Leave out rows where"), names], [t("has the value")]]} action=${t("Leave them out")} onAdd=${leaveOut} />
      ${notes.length > 0 && html`<ul class="muted whole">${notes.map(({ text }) => html`<li>${text[language] ?? text.en}</li>`)}</ul>`}
    </fieldset>`;
}

const ExpressionForm = ({ name, entry, setting, children }) => html`
  <details class="entry" role="group" aria-label=${name}>
    <summary><b>${name.replaceAll("_", " ")}</b> <code class="muted">${entry.sql}</code></summary>
    <div class="form">
      <${Setting} label=${t("Formula")} ...${setting("sql")} code />
      <${Names} label=${t("Other words for it")} ...${setting("names")} />
      ${children}
    </div>
  </details>`;

const MetricForm = ({ setting, ...rest }) => html`
  <${ExpressionForm} ...${rest} setting=${setting}>
    <${Setting} label=${t("Unit")} ...${setting("unit")} />
    <${Setting} label=${t("Over time")} ...${setting("over_time")} options=${[
      ["", t("Work it out")], ["last", t("Take the last")], ["first", t("Take the first")], ["average", t("Take the average")],
    ]} />
  <//>`;

const months = () => Array.from({ length: 12 }, (_, index) =>
  [String(index + 1), new Date(2024, index).toLocaleDateString(language, { month: "long" })]);

function Settings({ dataset, draft, outcome, onChange }) {
  const { description, reasons, doubts } = dataset;
  const entriesOf = (section) => Object.keys({ ...description[section], ...draft.entries[section] })
    .map((name) => [name, { ...description[section][name], ...draft.entries[section]?.[name] }]);
  const write = (section, name, settings) => onChange({
    entries: { ...draft.entries, [section]: { ...draft.entries[section], [name]: { ...draft.entries[section]?.[name], ...settings } } },
  });
  /** The props of one of an entry's settings. A formula's path is its entry's. */
  const partOf = (section, [name, entry]) => ({
    key: name, name, entry,
    setting(key, ...inner) {
      const path = [section, name, ...(key === "sql" ? [] : [key]), ...inner].join(".");
      const edited = Object.hasOwn(draft.entries[section]?.[name] ?? {}, key);
      const about = {
        ...(!edited && { reason: reasons[path], doubt: doubts.find(({ line }) => line === path)?.question }),
        problem: outcome?.path.join(".") === path && outcome.problem,
      };
      return { value: entry[key], about, onValue: (value) => write(section, name, { [key]: value }) };
    },
  });
  const expressions = (section, Form, action) => html`
    ${entriesOf(section).map((entry) => html`<${Form} ...${partOf(section, entry)} />`)}
    <details class="entry" role="group" aria-label=${action}>
      <summary>${action}</summary>
      <${Addition} fields=${[[t("Name")], [t("Formula")]]} action=${t("Add")}
        onAdd=${(name, sql) => write(section, name.replaceAll(/\s+/g, "_"), { sql })} />
    </details>`;
  const metrics = entriesOf("metrics").map(([name]) => [name, name.replaceAll("_", " ")]);
  return html`
    <h2>${t("Tables")}</h2>
    ${entriesOf("tables").map((entry) => html`<${TableForm} ...${partOf("tables", entry)} table=${entry[1]} dataset=${dataset} />`)}
    <h2>${t("Metrics")}</h2>
    <div class="form">
      <${Setting} label=${t("The main one")} value=${draft.main || metrics[0]?.[0]} options=${metrics} onValue=${(main) => onChange({ main })}
        about=${{ doubt: !draft.main && doubts.find(({ line }) => line === "metrics")?.question }} />
      <${Setting} label=${t("The year starts in")} options=${months()} value=${String(draft.calendar.year_starts ?? description.calendar.year_starts)}
        onValue=${(month) => onChange({ calendar: { year_starts: Number(month) } })} />
    </div>
    <div>${expressions("metrics", MetricForm, t("Add a metric"))}</div>
    <h2>${t("Groupings")}</h2>
    <div>${expressions("dimensions", ExpressionForm, t("Add a grouping"))}</div>`;
}

/** `id` is the run that described it, and `name` stands for the data whichever run that is. */
export function Description({ id, name, title, dataset, onSaved }) {
  const { act, busy, error } = useAction();
  const [draft, setDraft] = useDraft(`description ${name}`), [outcome, setOutcome] = useState();
  const described = Object.keys(dataset.sources).length > 0;
  function change(fields) {
    setDraft((draft) => ({ ...BLANK, ...draft, ...fields, request_id: requestId() }));
    setOutcome();
  }
  const save = () => act(async () => {
    const outcome = await post(`runs/${id}/description`, { ...draft, goal: t("Describe {0}", title) });
    const saved = outcome.state === "done";
    setOutcome(outcome);
    setDraft((draft) => (saved || !draft ? null : { ...draft, request_id: requestId() }));
    if (saved) onSaved(outcome.file);
  });
  return html`
    <details class="description">
      <summary>${t("What this data was taken to mean")}</summary>
      <fieldset class="stack" disabled=${busy}>
        ${described && html`<${Settings} dataset=${dataset} draft=${draft ?? BLANK} outcome=${busy ? null : outcome} onChange=${change} />`}
        <div class="row">
          <button type="button" class="primary" disabled=${described && !draft} onClick=${save}>
            ${described ? t("Save the corrections") : t("Describe this data")}
          </button>
          ${draft && html`<button type="button" onClick=${() => { setDraft(null); setOutcome(); }}>${t("Discard them")}</button>`}
          <span role="status">${busy ? t("Working…") : outcome?.state === "done" && t("Saved. Later runs on this data use it.")}</span>
        </div>
        ${outcome && outcome.state !== "done" && html`
          <p class="notice ${outcome.state}">
            ${t("Not saved.")} ${outcome.problem} <a href=${runLink(outcome.run_id)}>${t("Open {0}", outcome.run_id)}</a>
          </p>`}
      </fieldset>
    </details>
    ${draft && described && html`<p class="notice blocked">${t("Your corrections count only once they are saved.")}</p>`}
    <${Problem} error=${error} />`;
}
