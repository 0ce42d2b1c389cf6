// The live registry, and who reads and writes which key.

import { useLive } from "../api.js";
import { duration, number, t } from "../language.js";
import { Code, Empty, Filters, Pairs, Pending, Problem, Table, Tabs } from "../parts/basics.js";
import { Panel } from "../parts/panel.js";
import { Trial } from "../parts/trial.js";
import { here } from "../route.js";
import { useUser } from "../session.js";
import { html } from "../view.js";

const agentLink = ({ name }) => html`<a href=${here({ agent: name })}>${name}</a>`;

export function AgentsPage({ query }) {
  const { data: agents, error } = useLive("agents", 3000);
  const tab = query.tab === "keys" ? "keys" : "agents";
  const chosen = agents?.find((agent) => agent.name === query.agent);
  return html`
    <div class="row spread">
      <h1>${t("Agents")}</h1>
      <${Filters} query=${query} label=${t("Search agents")} />
    </div>
    <${Tabs} tabs=${{ agents: t("Live agents"), keys: t("Keys") }} chosen=${tab} />
    ${!agents ? html`<${Pending} error=${error} />` : html`
      <${Problem} error=${error} />
      <div class="split">
        <div class="card"><${tab === "keys" ? Keys : Registry} agents=${agents} query=${query} /></div>
        ${chosen && html`<${Agent} key=${chosen.name} agent=${chosen} />`}
      </div>`}`;
}

const matches = (query, ...texts) =>
  texts.join(" ").toLowerCase().includes((query.search ?? "").trim().toLowerCase());

function Registry({ agents, query }) {
  const shown = agents.filter((agent) => matches(query, agent.name, agent.role, agent.description));
  if (!shown.length) return html`<${Empty}>${t("No live agent matches.")}<//>`;
  return html`
    <${Table} label=${t("Agents")} kind="runs" heads=${[t("Agent"), t("Role"), t("Replicas"), t("Running"), t("Pending")]}>
      ${shown.map((agent) => html`
        <tr key=${agent.name} class=${agent.name === query.agent ? "chosen" : ""}>
          <th scope="row">
            ${agentLink(agent)} ${agent.unready && html` <span class="state skipped">${t("Not set up")}</span>`}
            <span class="clip muted">${agent.description}</span>
          </th>
          <td>${agent.role}</td>
          <td>${agent.replicas.length}</td>
          <td><meter value=${agent.running} max=${agent.slots} aria-label=${t("Load")} /> ${number(agent.running)}/${number(agent.slots)}</td>
          <td>${number(agent.pending)}</td>
        </tr>`)}
    <//>`;
}

function Keys({ agents, query }) {
  const keys = [...new Set(agents.flatMap((agent) => [agent.writes, ...agent.reads]))].filter(Boolean).sort();
  const rows = keys.map((key) => [
    key,
    agents.filter((agent) => agent.writes === key),
    agents.filter((agent) => agent.reads.includes(key)),
  ]).filter(([key, ...users]) => matches(query, key, ...users.flat().map((agent) => agent.name)));
  if (!rows.length) return html`<${Empty}>${t("No key matches.")}<//>`;
  return html`
    <${Table} label=${t("Keys")} heads=${[t("Key"), t("Written by"), t("Read by")]}>
      ${rows.map(([key, ...users]) => html`
        <tr>
          <th scope="row"><code>${key}</code></th>
          ${users.map((some) => html`<td><div class="row">${some.length ? some.map(agentLink) : t("None")}</div></td>`)}
        </tr>`)}
    <//>`;
}

function Agent({ agent }) {
  const flags = {
    approval: t("needs approval"),
    effects: t("has effects"),
    cache: t("cached"),
    uses_model: t("uses a model"),
  };
  const schema = (title, content) =>
    html`<details><summary>${title}</summary><${Code} text=${JSON.stringify(content, null, 2)} /></details>`;
  const replicas = agent.replicas.map(({ id, version, draining }) =>
    html`<div><code>${id}</code> · ${t("version")} <code>${version}</code>${draining && ` · ${t("draining")}`}</div>`);
  return html`
    <${Panel} title=${agent.name} onClose=${() => location.assign(here({ agent: "" }))}>
      <p class="text">${agent.description}</p>
      ${agent.unready && html`<p class="notice">${agent.unready}</p>`}
      <${Pairs} pairs=${[
        [t("Capability"), agent.capability],
        [t("Traits"), agent.flags.map((flag) => flags[flag]).join(", ")],
        [t("Model"), agent.model],
        [t("Tools"), agent.tools.join(", ")],
        [t("Reviewer"), agent.review],
        [t("Timeout"), duration(agent.timeout_ms)],
        [t("Retries"), String(agent.retries)],
        [t("Replicas"), replicas],
      ]} />
      ${schema(t("Input schema"), agent.input_schema)}
      ${schema(t("Output schema"), agent.output_schema)}
      ${useUser().submits && html`<h3>${t("Try it")}</h3><${Trial} agent=${agent} />`}
    <//>`;
}
