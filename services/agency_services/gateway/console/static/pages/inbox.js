import { useLive } from "../api.js";
import { t } from "../language.js";
import { Empty, Pending, Problem } from "../parts/basics.js";
import { Requests } from "../parts/request.js";
import { Queue } from "../parts/review.js";
import { html } from "../view.js";

export function InboxPage() {
  const { data, error } = useLive("inbox", 2000);
  const queues = useLive("reviews", 30_000, data?.count).data ?? [];
  return html`
    <div class="column">
      <h1>${t("Inbox")}</h1>
      ${!data ? html`<${Pending} error=${error} />` : html`
        <${Problem} error=${error} />
        <${Requests} requests=${data.requests} showRun />
        ${data.more && html`<p class="muted">${t("More are waiting. They appear as you settle these.")}</p>`}
        ${!data.count && !queues.length && html`<div class="card"><${Empty}>${t("No run is waiting for you.")}<//></div>`}`}
      ${queues.map((queue) => html`<${Queue} key=${queue.run_id} queue=${queue} />`)}
    </div>`;
}
