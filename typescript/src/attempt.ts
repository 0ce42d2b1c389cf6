// One attempt: from its input to its result.
import { once } from "node:events";
import { propagation, ROOT_CONTEXT, SpanKind, SpanStatusCode, trace } from "@opentelemetry/api";
import type { Attempt__Output as Attempt } from "../gen/agency/v1/Attempt.js";
import type { Error as Failure } from "../gen/agency/v1/Error.js";
import type { Result } from "../gen/agency/v1/Result.js";
import { type Agent, UnfitInput } from "./agent.js";
import { Context } from "./context.js";
import { InputError, Refused, TaskError } from "./errors.js";
import { encode, parse } from "./json.js";
import { referenceTo } from "./workspace.js";

export const cancelled: Failure = { code: "ERROR_CODE_CANCELLED", message: "Cancelled." };
const late: Failure = { code: "ERROR_CODE_TIMEOUT", message: "It timed out.", retryable: true };

function inputOf(attempt: Attempt): unknown {
  try {
    return attempt.input.length ? parse(attempt.input) : {};
  } catch {
    throw new UnfitInput("The input is not JSON. Send an object.");
  }
}

function failureOf(error: unknown): Failure {
  if (error instanceof InputError || error instanceof Refused) {
    return { code: "ERROR_CODE_INPUT", message: error.message, nothingHappened: error instanceof UnfitInput };
  }
  const known = error instanceof TaskError ? { message: error.message, ...error.options } : {};
  return { code: "ERROR_CODE_AGENT", message: String(error), retryable: true, ...known };
}

/** Aborting `stop` with a failure ends it with that failure. */
export function runAttempt(agent: Agent, attempt: Attempt, stop: AbortController): Promise<Result> {
  const timer = setTimeout(() => stop.abort(late), Math.min(attempt.timeoutMs || 120_000, 2 ** 31 - 1));
  const aborted = once(stop.signal, "abort").then(() => Promise.reject(stop.signal.reason));
  const ctx = new Context(attempt, stop.signal, (error) => stop.abort(error ? failureOf(error) : cancelled));
  async function work(): Promise<Buffer> {
    const input = inputOf(attempt);
    await ctx.steps.load();
    const output = encode(await agent.run(input, ctx));
    await ctx.steps.requireMatched();
    return output;
  }
  const parent = propagation.extract(ROOT_CONTEXT, { traceparent: attempt.traceparent });
  const [name, options] = [`execute ${attempt.agentName}`, { kind: SpanKind.SERVER }];
  return trace.getTracer("agent").startActiveSpan(name, options, parent, async (span) => {
    const started = performance.now();
    try {
      const output = await Promise.race([work(), aborted]);
      const deliverables = [...ctx.delivered.values()].map(referenceTo);
      return { output, deliverables, meta: { durationMs: performance.now() - started } };
    } catch (error) {
      span.setStatus({ code: SpanStatusCode.ERROR });
      return { error: stop.signal.aborted ? stop.signal.reason : failureOf(error) };
    } finally {
      clearTimeout(timer);
      ctx.steps.close();
      span.end();
    }
  });
}
