// One typed input of an agent, as `fields.py` describes it. The mesh reads the text by its schema.

import { number, t } from "../language.js";
import { html, useEffect, useRef } from "../view.js";

const typeNames = () => ({
  string: t("text"),
  integer: t("whole number"),
  number: t("number"),
  boolean: t("yes or no"),
  array: t("list, with commas or as JSON"),
  object: "JSON",
  any: t("text or JSON"),
});

const exactly = (bound) => number(bound, { maximumFractionDigits: 20, useGrouping: false });

// By JSON Schema's keyword: a bound's words, and whether a text keeps it.
const BOUNDS = {
  minimum: [(n) => t("at least {0}", n), (text, n) => Number(text) >= n],
  exclusiveMinimum: [(n) => t("more than {0}", n), (text, n) => Number(text) > n],
  maximum: [(n) => t("at most {0}", n), (text, n) => Number(text) <= n],
  exclusiveMaximum: [(n) => t("less than {0}", n), (text, n) => Number(text) < n],
  minLength: [(n) => t("at least {0} characters", n), (text, n) => [...text].length >= n],
  maxLength: [(n) => t("at most {0} characters", n), (text, n) => [...text].length <= n],
};

const takes = ({ types, bounds }) => [
  types.map((type) => typeNames()[type]).join(" | "),
  ...Object.entries(bounds).map(([keyword, bound]) => BOUNDS[keyword][0](exactly(bound))),
].join(" · ");

function isJson(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Only what is surely wrong. The mesh has the last word. */
function faultIn(text, field) {
  const only = field.types.length === 1 && field.types[0];
  if (!text || field.options.length) return "";
  const meantAsJson = only === "object" || (only === "array" && /^\s*[[{][^\]}]*(["',]|$)/.test(text));
  if (meantAsJson && !isJson(text)) return t("This is not valid JSON. Check its quotes, commas and brackets.");
  const fits = { integer: Number.isInteger, number: Number.isFinite }[only]?.(Number(text)) ?? true;
  const within = Object.entries(field.bounds).every(([keyword, bound]) => BOUNDS[keyword][1](text, bound));
  return fits && within ? "" : t("{0} takes: {1}.", field.name, takes(field));
}

/** A faulty text stops its form from being sent. An empty one leaves the preset in force. */
export function Field({ field, text, onText }) {
  const { name, options, types, preset } = field, control = useRef(), fault = faultIn(text, field);
  useEffect(() => control.current.setCustomValidity(fault), [fault]);
  const common = {
    name, ref: control, value: text, placeholder: preset,
    required: field.required && !field.files && !field.database,
    onInput: ({ target }) => {
      target.setCustomValidity(faultIn(target.value, field));
      onText(target.value);
    },
    // A browser cannot point to a field that is folded away.
    onInvalid: ({ target }) => target.closest("details")?.setAttribute("open", ""),
  };
  const choices = [...new Set([...options, text])].filter(Boolean);
  const oneLine = types.every((type) => ["integer", "number"].includes(type));
  return html`
    <div class="field">
      <label><span>${name}${field.required && " *"} <span class="muted">${!options.length && takes(field)}</span></span>
        ${options.length
          ? html`
            <select ...${common}>
              <option value="">${preset && t("{0} (default)", preset)}</option>
              ${choices.map((option) => html`<option value=${option}>${option}</option>`)}
            </select>`
          : oneLine ? html`<input ...${common} />` : html`<textarea rows="1" ...${common} />`}
      </label>
      ${fault && html`<span class="fault">${fault}</span>`}
      ${field.hint && html`<span class="muted">${field.hint}</span>`}
    </div>`;
}
