// Starts a run, follows it and prints it as JSON: node dist/src/client.js GOAL [NAME=VALUE ...]
import { randomUUID } from "node:crypto";
import { promisify } from "node:util";
import type { ServiceError } from "@grpc/grpc-js";
import { trace } from "@opentelemetry/api";
import type { GetRunRequest } from "../gen/agency/v1/GetRunRequest.js";
import type { Run__Output as Run } from "../gen/agency/v1/Run.js";
import type { StartRunRequest } from "../gen/agency/v1/StartRunRequest.js";
import type { WatchRunResponse__Output as Events } from "../gen/agency/v1/WatchRunResponse.js";
import { api, connect, decode, encode, metadata, quit, startTracing } from "./mesh.js";

const [goal, ...pairs] = process.argv.slice(2);
if (!goal) quit("Give a goal, and then any NAME=VALUE parameters.");
const parameters = pairs.map((pair) => {
  const [, name, text] = pair.match(/^([^=]+)=(.*)$/s) ?? quit(`Write ${pair} as NAME=VALUE.`);
  return { name, text };
});

const tracing = startTracing("typescript-client");
const mesh = connect(api.OrchestratorService);
type Call<Request> = (request: Request, headers: unknown) => Promise<{ run: Run }>;
const startRun = promisify(mesh.StartRun.bind(mesh)) as Call<StartRunRequest>;
const getRun = promisify(mesh.GetRun.bind(mesh)) as Call<GetRunRequest>;

async function carryOut(): Promise<number> {
  const { runId } = (await startRun({ requestId: randomUUID(), goal, parameters }, metadata())).run;
  for await (const { events } of mesh.WatchRun({ runId }, metadata()) as AsyncIterable<Events>) {
    for (const { taskId, entry } of events) console.error(taskId || "run", entry?.event, entry?.message);
  }
  const { run } = await getRun({ runId }, metadata());
  // An output over 64 KB is a reference, which WorkspaceService resolves.
  const outputs = run.tasks.map(({ taskId, output }) => [taskId, output?.json ? decode(output.json) : output]);
  const { traceId, state, error } = run;
  const summary = { run_id: runId, trace_id: traceId, state, error: error?.message ?? "" };
  console.log(encode({ ...summary, outputs: Object.fromEntries(outputs) }).toString());
  return state === "RUN_STATE_DONE" ? 0 : 1;
}

// This span becomes the parent of the whole run.
await trace.getTracer("client").startActiveSpan("submit", async (span) => {
  process.exitCode = await carryOut().catch((error: ServiceError) => {
    console.error(error.details ?? error);
    return 2;
  });
  span.end();
});
mesh.close();
await tracing.shutdown().catch(console.error);
