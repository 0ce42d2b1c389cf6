// An agent: a function, its schemas and its options.
import { createHash } from "node:crypto";
import { z } from "zod";
import type { AgentSpec } from "../gen/agency/v1/AgentSpec.js";
import type { Context } from "./context.js";
import { InputError, TaskError } from "./errors.js";
import { encode } from "./json.js";
import { jsonSchema, validate } from "./schemas.js";

type Unchanged = "description" | "examples" | "effects" | "idempotent" | "approval" | "deliverables";
type Limits = "retries" | "maxConcurrency" | "review";

export interface Definition<Input extends z.ZodObject, Output extends z.ZodType>
  extends Pick<AgentSpec, Unchanged | Limits> {
  name: string;
  capability?: string;
  /** By default a hash of `run`'s own text. */
  version?: string;
  /** In seconds. */
  timeout?: number;
  input: Input;
  output: Output;
  run(input: z.output<Input>, ctx: Context): z.input<Output> | Promise<z.input<Output>>;
}

export interface Agent {
  spec: AgentSpec;
  /** Checks the input, and gives a checked output. */
  run(input: unknown, ctx: Context): Promise<unknown>;
}

/** A refusal of the input itself comes before any of the agent's code. */
export class UnfitInput extends InputError {}

export function agent<Input extends z.ZodObject, Output extends z.ZodType>(
  definition: Definition<Input, Output>,
): Agent {
  const { input, output, run, timeout = 0, ...options } = definition;
  return {
    spec: {
      capability: options.name,
      version: createHash("sha256").update(String(run)).digest("hex").slice(0, 12),
      ...options,
      timeoutMs: Math.round(timeout * 1000),
      inputSchema: encode(jsonSchema(input, "input")),
      outputSchema: encode(jsonSchema(output, "output")),
    },
    async run(given, ctx) {
      const taken = validate(input, given);
      if (!taken.success) throw new UnfitInput(`The input does not fit. ${z.prettifyError(taken.error)}`);
      const made = validate(output, await run(taken.data as z.output<Input>, ctx));
      if (!made.success) throw new TaskError(`The output does not fit. ${z.prettifyError(made.error)}`);
      return made.data;
    },
  };
}
