// A run's report, where each number opens its definition, its SQL and the audit's result.

import { fetchFile, useAction, useLive } from "../api.js";
import { t } from "../language.js";
import { html, useCallback, useEffect, useState } from "../view.js";
import { Code, Pairs, Pending } from "./basics.js";
import { Frame } from "./frame.js";
import { Panel } from "./panel.js";

const meanings = () => ({
  sum: t("The total of the measure"),
  value: t("The value of the metric"),
  across: t("The metric, summed up over the groups"),
  groups: t("The number of groups"),
  formula: t("Arithmetic over other figures"),
  derived: t("A figure worked out from the metric by a stated method"),
  left_out: t("Rows that the data's filter leaves out"),
  unmatched: t("Rows that find no partner in a join"),
  mean: t("The average of a column"),
  count: t("The number of rows"),
  largest: t("The largest value in one row"),
  smallest: t("The smallest value in one row"),
  difference: t("The total, less that of the base"),
  change: t("The change on the base, as a percentage"),
  usual: t("The usual total on comparable days"),
  share: t("The filter's percentage of the whole"),
  rank: t("The place by change: 1 for the largest rise, -1 for the largest fall"),
  quantile: t("A quantile of the sizes of the changes from period to period"),
  outlier: t("Whether the period is unusual: -1 low, 0 normal, 1 high"),
  first: t("The first day with a value"),
  last: t("The last day with a value"),
  accounted: t("Rows that were read, used or set aside"),
  quote: t("Text that a cell holds, word for word"),
  name: t("A name from the data"),
  figures: t("The number of figures in the report"),
});

const days = (span) => span?.join(" – ");
const tests = (conditions = []) =>
  conditions.map(({ column = "", part = "", operator = "in", values }) => `${`${column} ${part}`.trim()} ${operator} ${JSON.stringify(values)}`).join("; ");

function Audit({ audit }) {
  if (!audit) return html`<p><span class="state skipped">${t("Not audited")}</span></p>`;
  return html`<p>
    <span class="state ${audit.approved ? "done" : "failed"}">${audit.approved ? t("Audit passed") : t("Audit failed")}</span>
    ${" "}${audit.feedback}
  </p>`;
}

function Figure({ dossier: { sheet, sql }, name, audit }) {
  const fact = sheet.facts[name], { dataset = {}, described } = sheet;
  const measure = dataset.measures?.[fact.measure ?? "main"];
  const metric = described?.description.metrics[fact.measure];
  const meaning = metric ? [sheet.titles?.[fact.measure], metric.sql] : [measure?.label, measure?.columns.join(" × ")];
  const measured = !["count", "accounted", "quote", "name", "figures", "first", "last"].includes(fact.kind);
  const tables = described ? Object.values(described.description.tables).flatMap((table) => table.source ?? []) : [];
  const sources = sheet.collected?.sources?.map((source) => source.name) ?? [...new Set(tables)];
  const query = sql?.[name] ?? sheet.answers?.[fact.answer]?.sql?.join(";\n\n");
  return html`
    <h3>${t("Definition")}</h3>
    <p>${meanings()[fact.kind]}</p>
    <${Pairs} pairs=${[
      [t("Exact value"), fact.value],
      [t("Measure"), measured && meaning.filter(Boolean).join(" = ")],
      [t("Period"), days(fact.span)],
      [t("Base"), days(fact.base) ?? fact.against ?? fact.peers?.join(", ")],
      [t("Filter"), tests([...(dataset.where ?? []), ...(fact.among ?? []), ...(fact.where ?? [])])],
      [t("Rows"), fact.rows ?? (fact.kind === "accounted" && fact.text)],
      [t("Method"), fact.formula ?? fact.method],
      [t("Level"), fact.level],
      [t("Source"), fact.attachment ?? sources.join(", ")],
    ]} />
    <h3>SQL</h3>
    ${query
      ? html`<${Code} text=${query} />`
      : html`<p class="muted">${t("This figure is not the result of a query.")}</p>`}
    ${dataset.queries?.length > 0 && html`
      <details><summary>${t("The queries that collected the rows")}</summary><${Code} text=${dataset.queries.join(";\n\n")} /></details>`}
    <h3>${t("Audit")}</h3>
    <${Audit} audit=${audit} />`;
}

function Report({ report, submitter }) {
  const { act, error } = useAction();
  const [loaded, setLoaded] = useState();
  const [chosen, setChosen] = useState();
  const choose = useCallback((name, text) => setChosen({ name, text }), []);
  useEffect(() => {
    act(async () => setLoaded({
      page: await (await fetchFile(report.file, submitter)).text(),
      dossier: report.facts && (await (await fetchFile(report.facts, submitter)).json()),
    }));
  }, []);
  if (!loaded) return html`<${Pending} error=${error} />`;
  const known = chosen && Object.hasOwn(loaded.dossier?.sheet?.facts ?? {}, chosen.name);
  return html`
    <div class="row spread">
      <${Audit} audit=${report.audit} />
      ${loaded.dossier && html`<p class="muted">${t("Choose any number to see where it comes from.")}</p>`}
    </div>
    <div class="split report">
      <${Frame} page=${loaded.page} title=${report.file.name} onFact=${choose} />
      ${known && html`
        <${Panel} title=${chosen.text} onClose=${() => setChosen()}>
          <${Figure} dossier=${loaded.dossier} name=${chosen.name} audit=${report.audit} />
        <//>`}
    </div>`;
}

export function Reports({ run }) {
  const { data, error } = useLive(`runs/${run.run_id}/reports`);
  if (!data) return html`<${Pending} error=${error} />`;
  return data.map((report) =>
    html`<${Report} key=${report.file.name + report.file.object} report=${report} submitter=${run.submitter} />`);
}
