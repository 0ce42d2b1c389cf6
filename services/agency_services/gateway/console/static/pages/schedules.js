// The runs that repeat.

import { once, post, useAction, useLive } from "../api.js";
import { moment, t } from "../language.js";
import { Empty, Pairs, Pending, Problem, State } from "../parts/basics.js";
import { cronInWords } from "../parts/repeat.js";
import { runLink } from "../route.js";
import { useUser } from "../session.js";
import { html } from "../view.js";

function Schedule({ schedule }) {
  const { name, submitter, paused, last_run: last } = schedule;
  const { act, busy, error } = useAction(), user = useUser();
  const steer = (action) => act(() => post("schedules/steer", { action, name, submitter }));
  const remove = () => confirm(t("Remove the schedule {0}? Its runs stay.", name)) && steer("remove");
  return html`
    <article class="card schedule">
      <div class="row spread">
        <h2>${name}</h2>
        ${((user.submits && user.name === submitter) || user.roles.includes("admin")) && html`
          <div class="row">
            <button disabled=${busy} onClick=${once(() => steer(paused ? "resume" : "pause"))}>${paused ? t("Resume") : t("Pause")}</button>
            <button disabled=${busy} onClick=${once(remove)}>${t("Remove")}</button>
          </div>`}
      </div>
      <${Pairs} pairs=${[
        [t("Goal"), schedule.goal],
        [t("When"), `${cronInWords(schedule.cron)} (${schedule.timezone})`],
        [t("Next run"), paused ? t("Paused") : moment(schedule.next_at)],
        [t("Last run"), last && html`<${State} state=${last.state} /> <a href=${runLink(last.run_id)}>${last.run_id}</a>`],
        [t("By"), submitter],
      ]} />
      ${schedule.problem && html`<p class="notice blocked text">${schedule.problem}</p>`}
      <${Problem} error=${error} />
    </article>`;
}

export function SchedulesPage() {
  const { data, error } = useLive("schedules", 5000);
  return html`
    <div class="column">
      <h1>${t("Schedules")}</h1>
      ${!data ? html`<${Pending} error=${error} />` : html`
        <${Problem} error=${error} />
        ${data.map((schedule) => html`<${Schedule} key=${`${schedule.submitter} ${schedule.name}`} schedule=${schedule} />`)}
        ${!data.length && html`<div class="card"><${Empty}>${t("Nothing repeats yet. Open a finished run and choose “Repeat every…”.")}<//></div>`}`}
    </div>`;
}
