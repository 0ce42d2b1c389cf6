// Starts a run, follows it and prints it as JSON: node dist/src/client.js GOAL [NAME=VALUE ...]
import { connect, Refused, startTracing, stringify } from "agency-mesh";

const [goal, ...pairs] = process.argv.slice(2);
const tracing = startTracing("typescript-client");
try {
  const params = Object.fromEntries(pairs.map((pair) => pair.split(/=(.*)/s)));
  const run = await connect().run(goal, {
    params,
    onEvent: ({ taskId, event, message }) => console.error(taskId || "run", event, message),
  });
  const { runId, traceId, state, error, outputs } = run;
  const summary = { run_id: runId, trace_id: traceId, state: `RUN_STATE_${state.toUpperCase()}` };
  console.log(stringify({ ...summary, error, outputs }));
  process.exitCode = state === "done" ? 0 : 1;
} catch (error) {
  console.error(error instanceof Refused ? error.message : error);
  process.exitCode = 2;
}
await tracing.shutdown().catch(console.error);
