// The agent that `agency conformance` calls. docs/languages.md specifies it.
import { setTimeout as sleep } from "node:timers/promises";
import { context, propagation } from "@opentelemetry/api";
import { z } from "zod";
import { type Agent, agent } from "./agent.js";
import { InputError } from "./errors.js";

export function probe(role: string): Agent {
  let [starts, running] = [0, 0];
  return agent({
    name: `${role}_conformance_probe`,
    input: z.object({ value: z.unknown().optional(), sleep_ms: z.int().default(0), fail: z.string().default("") }),
    output: z.looseObject({}),
    async run({ value, sleep_ms, fail }, { idempotencyKey, signal }) {
      if (fail === "input") throw new InputError("Asked to refuse the input.");
      if (fail === "crash") throw new Error("Asked to crash.");
      const seen = { value, idempotency_key: idempotencyKey, starts: ++starts, running: ++running };
      propagation.inject(context.active(), seen);
      try {
        return await sleep(sleep_ms, seen, { signal });
      } finally {
        running--;
      }
    },
  });
}
