// Makes a schedule of a run.

import { post, useAction } from "../api.js";
import { language, t } from "../language.js";
import { html, useState } from "../view.js";
import { Problem } from "./basics.js";
import { timezone } from "./uploads.js";

const WEEKDAYS = ["MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN"];
// 1 January 2024 was a Monday.
const weekday = (index) => new Date(2024, 0, 1 + index).toLocaleDateString(language, { weekday: "long" });

/** By the last three fields of a cron line. */
const rhythms = () => ({
  ...Object.fromEntries(WEEKDAYS.map((day, index) => [`* * ${day}`, t("Every {0}", weekday(index))])),
  "* * MON-FRI": t("Monday to Friday"),
  "* * *": t("Every day"),
  "1 * *": t("The first of every month"),
});

/** In words, if this form could have made it. */
export function cronInWords(cron) {
  const [, minute, hour, days] = cron.match(/^(\d+) (\d+) (.*)$/) ?? [];
  return Object.hasOwn(rhythms(), days) ? `${rhythms()[days]} · ${hour.padStart(2, "0")}:${minute.padStart(2, "0")}` : cron;
}

export function Repeat({ run }) {
  const { act, busy, error } = useAction();
  const [form, setForm] = useState({ name: `run-${run.run_id.slice(0, 6)}`, days: "* * MON", time: "08:00" });
  const field = (name) => ({ value: form[name], onInput: ({ target }) => setForm({ ...form, [name]: target.value }) });
  function add(event) {
    event.preventDefault();
    const [hour, minute] = form.time.split(":").map(Number);
    act(async () => {
      await post("schedules", { run_id: run.run_id, name: form.name, cron: `${minute} ${hour} ${form.days}`, timezone: timezone() });
      location.assign("#/schedules");
    });
  }
  const obstacle = run.has_uploads
    ? t("An uploaded file would be the same in every run. Start from a database connection to repeat a run.")
    : run.after && t("A follow-up needs the runs before it. Ask it in full, and repeat that run.");
  return html`
    <details class="card repeat">
      <summary>${t("Repeat every…")}</summary>
      ${obstacle ? html`<p>${obstacle}</p>` : html`
        <form class="row fields" onSubmit=${add}>
          <label>${t("When")}
            <select ...${field("days")}>${Object.entries(rhythms()).map(([days, label]) => html`<option value=${days}>${label}</option>`)}</select>
          </label>
          <label>${t("At ({0})", timezone())}<input type="time" required ...${field("time")} /></label>
          <label>${t("Name")}<input required maxlength="64" ...${field("name")} /></label>
          <button class="primary" disabled=${busy}>${t("Add the schedule")}</button>
        </form>`}
      <${Problem} error=${error} />
    </details>`;
}
