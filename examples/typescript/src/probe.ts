// The agent that `agency conformance` calls. docs/languages.md specifies it.
import { setTimeout as sleep } from "node:timers/promises";
import { context, propagation } from "@opentelemetry/api";
import { type Agent, InputError } from "./executor.js";
import { encode } from "./mesh.js";

let [starts, running] = [0, 0];

export const probe: Agent = {
  spec: {
    name: "typescript_conformance_probe",
    capability: "typescript_conformance_probe",
    inputSchema: encode({
      type: "object",
      properties: { value: {}, sleep_ms: { type: "integer" }, fail: { type: "string" } },
    }),
    outputSchema: encode({ type: "object" }),
  },
  async run({ value, sleep_ms, fail }, attempt, signal) {
    if (fail === "input") throw new InputError("Asked to refuse the input.");
    if (fail === "crash") throw new Error("Asked to crash.");
    const seen = { value, idempotency_key: attempt.idempotencyKey, starts: ++starts, running: ++running };
    propagation.inject(context.active(), seen);
    try {
      return await sleep(Number(sleep_ms ?? 0), seen, { signal });
    } finally {
      running--;
    }
  },
};
