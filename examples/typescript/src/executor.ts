// The executor's contract: Execute, Cancel and one held Register stream.
import { createHash, randomUUID, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import * as grpc from "@grpc/grpc-js";
import { propagation, ROOT_CONTEXT, SpanStatusCode, trace } from "@opentelemetry/api";
import type { AgentSpec } from "../gen/agency/v1/AgentSpec.js";
import type { Attempt__Output as Attempt } from "../gen/agency/v1/Attempt.js";
import type { Error as Failure } from "../gen/agency/v1/Error.js";
import type { ExecutorServiceHandlers } from "../gen/agency/v1/ExecutorService.js";
import type { Replica } from "../gen/agency/v1/Replica.js";
import type { Result } from "../gen/agency/v1/Result.js";
import { api, connect, decode, encode, largeMessages, metadata, quit, serverCredentials } from "./mesh.js";

export interface Agent {
  spec: AgentSpec;
  /** `signal` fires when the attempt is cancelled or out of time. */
  run(input: Record<string, unknown>, attempt: Attempt, signal: AbortSignal): Promise<unknown>;
}

/** The input cannot be used as it is, so the task is not retried. */
export class InputError extends Error {}

const identity = { id: randomUUID(), token: randomUUID() };
const running = new Map<string, AbortController>();
const cancelled: Failure = { code: "ERROR_CODE_CANCELLED", message: "Cancelled." };

function inputOf(attempt: Attempt): Record<string, unknown> {
  try {
    return { ...(decode(attempt.input) as object) };
  } catch {
    throw new InputError("The input is not JSON. Send an object.");
  }
}

async function execute(agents: Agent[], attempt: Attempt, stop: AbortController): Promise<Result> {
  const agent = agents.find(({ spec }) => spec.name === attempt.agentName);
  if (!agent || attempt.replicaId !== identity.id) {
    return { error: { code: "ERROR_CODE_LOST", message: "It is for another replica.", retryable: true } };
  }
  const late: Failure = { code: "ERROR_CODE_TIMEOUT", message: "It timed out.", retryable: true };
  const timer = setTimeout(() => stop.abort(late), Math.min(attempt.timeoutMs || 120_000, 2 ** 31 - 1));
  const aborted = once(stop.signal, "abort").then(() => Promise.reject(stop.signal.reason));
  const parent = propagation.extract(ROOT_CONTEXT, { traceparent: attempt.traceparent });
  return trace.getTracer("agent").startActiveSpan(`execute ${attempt.agentName}`, {}, parent, async (span) => {
    const started = performance.now();
    try {
      const work = (async () => agent.run(inputOf(attempt), attempt, stop.signal))();
      const output = encode(await Promise.race([work, aborted]));
      return { output, meta: { durationMs: performance.now() - started } };
    } catch (error) {
      span.setStatus({ code: SpanStatusCode.ERROR });
      if (stop.signal.aborted) return { error: stop.signal.reason };
      if (error instanceof InputError) {
        return { error: { code: "ERROR_CODE_INPUT", message: error.message, nothingHappened: true } };
      }
      return { error: { code: "ERROR_CODE_AGENT", message: String(error), retryable: true } };
    } finally {
      clearTimeout(timer);
      span.end();
    }
  });
}

/** Only the orchestrator learns the replica's token, from the registry. */
function admits(call: { metadata: grpc.Metadata }): boolean {
  const hash = (text: unknown) => createHash("sha256").update(String(text)).digest();
  return timingSafeEqual(hash(call.metadata.get("authorization")), hash(`Bearer ${identity.token}`));
}

function handlers(agents: Agent[]): Pick<ExecutorServiceHandlers, "Execute" | "Cancel"> {
  const refusal = { code: grpc.status.UNAUTHENTICATED, details: "Send the replica's token." };
  return {
    async Execute(call, reply) {
      if (!admits(call)) return reply(refusal);
      const { attempt } = call.request;
      if (!attempt) return reply({ code: grpc.status.INVALID_ARGUMENT, details: "Send an attempt." });
      const stop = new AbortController();
      running.set(attempt.id, stop);
      call.on("cancelled", () => stop.abort(cancelled)); // this replica keeps no attempts
      const result = await execute(agents, attempt, stop);
      running.delete(attempt.id);
      reply(null, { result: { attemptId: attempt.id, ...result } });
    },
    Cancel(call, reply) {
      if (!admits(call)) return reply(refusal);
      running.get(call.request.attemptId)?.abort(cancelled);
      reply(null, {});
    },
  };
}

/** Keeps the replica listed, and marks it as draining once `stopping` resolves. */
async function register(replica: Replica, stopping: Promise<unknown>): Promise<never> {
  const { INVALID_ARGUMENT, PERMISSION_DENIED, UNAUTHENTICATED } = grpc.status;
  const registry = connect(api.RegistryService);
  let send = () => {};
  let [listed, complaint] = [false, ""];
  void stopping.then(() => {
    replica.draining = true;
    send();
  });
  for (;;) {
    const stream = registry.Register(metadata());
    send = () => stream.write({ replica });
    send();
    try {
      for await (const _ of stream) {
        if (!listed) console.log(`The executor is listening at ${replica.address}`);
        [listed, complaint] = [true, ""];
      }
    } catch (error) {
      const { code, details } = error as grpc.ServiceError;
      if (!listed && [INVALID_ARGUMENT, PERMISSION_DENIED, UNAUTHENTICATED].includes(code)) quit(details);
      if (!complaint) console.error((complaint = `Not registered, and trying again: ${details}`));
    }
    await sleep(500);
  }
}

/** Serves until SIGTERM, then gives running attempts 25 s to finish. */
export async function serve(role: string, agents: Agent[], listen: string, advertise?: string) {
  const server = new grpc.Server(largeMessages);
  server.addService(api.ExecutorService.service, handlers(agents));
  const bound = promisify(server.bindAsync.bind(server))(listen, serverCredentials(listen));
  const port = await bound.catch((error) => quit(`Cannot listen on ${listen}: ${error.message}`));
  const address = advertise ?? listen.replace(/\d+$/, String(port));
  const stopping = once(process, "SIGTERM");
  void register({ ...identity, address, role, agents: agents.map(({ spec }) => ({ role, ...spec })) }, stopping);
  await stopping;
  await sleep(2000); // calls that are on their way would count as lost in a crash
  await Promise.race([promisify(server.tryShutdown.bind(server))(), sleep(25_000)]);
}
