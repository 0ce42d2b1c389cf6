// One thing that waits for a person: its exact content, and the ways to settle it.

import { once, post, useAction, useLive } from "../api.js";
import { duration, moment, t } from "../language.js";
import { runLink, withQuery } from "../route.js";
import { useUser } from "../session.js";
import { html, useEffect, useRef, useState } from "../view.js";
import { Problem, State } from "./basics.js";
import { hasEnded } from "./task.js";
import { Value, visible } from "./value.js";

const MOST_BUTTONS = 8;

export const requestKinds = () => ({
  approval: t("Approval"),
  question: t("Question"),
  confidence: t("Low confidence"),
  effect: t("Unknown outcome"),
  failure: t("Failure"),
  agent: t("No live agent"),
  unmatched: t("Changed course"),
  undo: t("Unknown outcome"),
  review: t("Review"),
  stale: t("Old value"),
});

function optionName({ kind, options, labels }, option) {
  const names = {
    approve: t("Approve"),
    reject: t("Reject"),
    accept: t("Accept"),
    retry: t("Retry"),
    skip: t("Skip"),
    fail: t("Fail the task"),
    done: t("It happened"),
    "run again": t("Run it again"),
    "go on": t("Go on"),
    undo: t("Undo it"),
    use: t("Use it"),
  };
  return kind !== "question" && Object.hasOwn(names, option) ? names[option] : labels[options.indexOf(option)] ?? option;
}

/** An approval's heading is for people. Any other request's question is plain enough. */
function heading({ action, question, content }) {
  if (!action) return question;
  const member = (tree, name) => new Map(tree?.object).get(name);
  const to = action.name === "send_mail" && member(member(content, "letter"), "to");
  const names = to ? (to.list ?? [to]).map(({ text }) => text) : [];
  if (names.length && names.every(Boolean)) return t("Send this mail to {0}?", names.join(", "));
  return t("May “{0}” go ahead?", action.name.replaceAll("_", " "));
}

export function Since({ ms }) {
  const [, tick] = useState();
  useEffect(() => {
    const timer = setInterval(() => tick({}), 1000);
    return () => clearInterval(timer);
  }, []);
  return html`<span title=${moment(ms)}>${duration(1000 * Math.ceil((Date.now() - ms) / 1000))}</span>`;
}

function decisionIn(request, { answer, by }, mine) {
  if (!by) return t("It no longer waits.");
  if (mine) return t("You chose: {0}.", optionName(request, answer));
  if (request.kind === "approval") return answer === "approve" ? t("Already approved by {0}.", by) : t("Already rejected by {0}.", by);
  return t("Already settled by {0}: {1}.", by, optionName(request, answer));
}

function Delivery({ task }) {
  if (task.state === "done") return html`<span class="state done">${t("Sent")}</span>`;
  if (task.may_have_acted) return html`<span class="state blocked">${t("It may have been sent")}</span>`;
  return html`<span class="state failed">${t("Not sent")}</span>`;
}

/** What came of a request that no longer waits. `chosen` says that it was settled on this page. */
function Outcome({ request, chosen }) {
  const { run_id, task_id, request_id } = request, { name } = useUser();
  const { data, error } = useLive(
    withQuery(`runs/${run_id}/outcome`, { task_id, request_id }),
    (task) => (hasEnded(task) ? 0 : 1000),
  );
  if (!data) return error;
  const mailed = request.capability === "send_mail" && hasEnded(data);
  return html`
    <b>${decisionIn(request, data, chosen && data.by === name)}</b>${" "}
    ${mailed ? html`<${Delivery} task=${data} />` : html`${t("The task:")} <${State} state=${data.state} />`}
    ${data.state === "failed" && html` <span class="text">${data.error}</span>`}`;
}

export function Request({ request, open, showRun = false }) {
  const { run_id, request_id, content_hash, kind, options, task_id } = request;
  const { act, busy: sending, error } = useAction(), busy = sending || !open;
  const [comment, setComment] = useState(""), [chosen, setChosen] = useState(false);
  const allowed = useUser().approves || kind !== "approval";
  const settle = (answer) => act(async () => {
    await post(`runs/${run_id}/settle`, { request_id, content_hash, answer, comment });
    setChosen(true);
  });
  function submit(event) {
    event.preventDefault();
    settle(new FormData(event.target).get("answer"));
  }
  const choices = options.length > 0 && options.length <= MOST_BUTTONS
    ? html`<div class="row choices">${options.map((option, index) => html`
        <button class=${index || !["approval", "confidence"].includes(kind) ? "" : "primary"}
          disabled=${busy} onClick=${once(() => settle(option))}>${optionName(request, option)}</button>`)}</div>`
    : html`<form class="row" onSubmit=${submit}>
        ${options.length
          ? html`<select name="answer" aria-label=${t("Answer")} required>
              <option value=""></option>
              ${options.map((option) => html`<option value=${option}>${optionName(request, option)}</option>`)}
            </select>`
          : html`<input name="answer" aria-label=${t("Answer")} required />`}
        <button class="primary" disabled=${busy}>${t("Answer")}</button>
      </form>`;
  return html`
    <article class="card request ${open ? "open" : ""}">
      <p class="row muted">
        <span class="state blocked">${requestKinds()[kind]}</span>
        <span class="waited">${t("Waiting for")} <${Since} ms=${request.since} /></span>
        ${request.expires > 0 && html`<span>${t("Counts as rejected at {0}", moment(request.expires))}</span>`}
        <a href=${runLink(run_id, { task: task_id })}>${task_id}</a>
        ${showRun && html`
          <a class="clip" href=${runLink(run_id)}>${request.goal || run_id}</a>
          <span>${t("Started by {0}", request.submitter)}</span>`}
      </p>
      <h2 class="text">${visible(heading(request))}</h2>
      ${request.action?.again && html`<p>${t("It has run before, so this would repeat its effect.")}</p>`}
      ${request.action?.note && html`<p class="text">${request.action.note}</p>`}
      ${kind === "effect" && html`<p>${t("If it did happen and you run it again, it happens twice.")}</p>`}
      ${request.cut && html`<${Problem} error=${t("This is only the start of the content. Open the task to read all of it.")} />`}
      ${request.content && html`
        <div class="content"><${Value} tree=${request.content} submitter=${request.submitter} whole /></div>`}
      ${kind === "agent"
        ? html`<p class="muted">${t("The task goes on by itself once such an agent is live.")}</p>`
        : allowed
          ? html`
            ${kind !== "question" && html`
              <input class="wide" aria-label=${t("Comment")} placeholder=${t("Comment, for the record (optional)")}
                disabled=${!open} value=${comment} onInput=${({ target }) => setComment(target.value)} />`}
            ${choices}`
          : html`<p class="muted">${t("Your token may not approve. Ask someone with the approve role.")}</p>`}
      <p class="outcome" role="status">${!open && html`<${Outcome} request=${request} chosen=${chosen} />`}</p>
      <${Problem} error=${error} />
    </article>`;
}

/**
 * A card keeps its place until the page is left, so that no other slides under the pointer. Cards are
 * keyed by content, so that nothing typed or focused carries over to another request.
 */
export function Requests({ requests, showRun }) {
  const seen = useRef(new Map()).current;
  const open = new Map(requests.map((each) => [`${each.run_id} ${each.request_id} ${each.content_hash}`, each]));
  open.forEach((request, key) => seen.set(key, request));
  return [...seen].map(([key, request]) => html`
    <${Request} key=${key} request=${request} open=${open.has(key)} showRun=${showRun} />`);
}
