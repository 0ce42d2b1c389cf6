// The executor's contract: Execute, Cancel and one held Register stream.
import { createHash, randomUUID, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs, promisify } from "node:util";
import * as grpc from "@grpc/grpc-js";
import type { ExecutorServiceHandlers } from "../gen/agency/v1/ExecutorService.js";
import type { Replica } from "../gen/agency/v1/Replica.js";
import type { Agent } from "./agent.js";
import { cancelled, runAttempt } from "./attempt.js";
import { api, Connection, largeMessages, refuse, serverCredentials } from "./connection.js";
import { Refused } from "./errors.js";
import { probe } from "./probe.js";
import { startTracing } from "./tracing.js";

const identity = { id: randomUUID(), token: randomUUID() };
const running = new Map<string, AbortController>();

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
      const agent = agents.find(({ spec }) => spec.name === attempt.agentName);
      if (!agent || attempt.replicaId !== identity.id) {
        const error = { code: "ERROR_CODE_LOST" as const, message: "It is for another replica.", retryable: true };
        return reply(null, { result: { attemptId: attempt.id, error } });
      }
      const stop = new AbortController();
      running.set(attempt.id, stop);
      call.on("cancelled", () => stop.abort(cancelled)); // this replica keeps no attempts
      const result = await runAttempt(agent, attempt, stop);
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
  const mesh = new Connection();
  let send = () => {};
  let [listed, complaint] = [false, ""];
  void stopping.then(() => {
    replica.draining = true;
    send();
  });
  for (;;) {
    const stream = mesh.stubs.registry.Register(mesh.metadata());
    send = () => stream.write({ replica });
    send();
    try {
      for await (const _ of stream) {
        if (!listed) console.log(`The executor is listening at ${replica.address}`);
        [listed, complaint] = [true, ""];
      }
    } catch (error) {
      const { code, details } = error as grpc.ServiceError;
      if (!listed && [INVALID_ARGUMENT, PERMISSION_DENIED, UNAUTHENTICATED].includes(code)) refuse(details);
      if (!complaint) console.error((complaint = `Not registered, and trying again: ${details}`));
    }
    await sleep(500);
  }
}

async function host(agents: Agent[], role: string, listen: string, advertise?: string): Promise<void> {
  const server = new grpc.Server(largeMessages);
  server.addService(api.ExecutorService.service, handlers(agents));
  const bound = promisify(server.bindAsync.bind(server))(listen, serverCredentials(listen));
  const port = await bound.catch((error) => refuse(`Cannot listen on ${listen}: ${error.message}`));
  const address = advertise ?? listen.replace(/\d+$/, String(port));
  const stopping = once(process, "SIGTERM");
  const replica = { ...identity, address, role, agents: agents.map(({ spec }) => ({ role, ...spec })) };
  await Promise.race([register(replica, stopping), stopping]);
  await sleep(2000); // calls that are on their way would count as lost in a crash
  await Promise.race([promisify(server.tryShutdown.bind(server))(), sleep(25_000)]);
}

/**
 * The rest of a program's life: serves until SIGTERM, gives running attempts 25 s, and exits.
 * It takes `--listen ADDRESS`, `--advertise ADDRESS` and `--probe` from the command line.
 */
export async function serve(agents: Agent[], { role = "typescript" } = {}): Promise<never> {
  const options = { listen: { type: "string" }, advertise: { type: "string" }, probe: { type: "boolean" } } as const;
  const { listen = "127.0.0.1:0", advertise, probe: probed } = parseArgs({ options }).values;
  const tracing = startTracing(`${role}-agent`);
  try {
    await host(probed ? [...agents, probe(role)] : agents, role, listen, advertise);
  } catch (error) {
    console.error(error instanceof Refused ? error.message : error);
    process.exitCode = 2;
  }
  await tracing.shutdown().catch(console.error);
  process.exit();
}
