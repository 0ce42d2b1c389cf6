// The protos, TLS and tokens, and calls that ride out a restart of the mesh.
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import * as grpc from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";
import { context, propagation } from "@opentelemetry/api";
import type { ProtoGrpcType as Executor } from "../gen/executor.js";
import type { ProtoGrpcType as Orchestrator } from "../gen/orchestrator.js";
import type { ProtoGrpcType as Registry } from "../gen/registry.js";
import type { ProtoGrpcType as Task } from "../gen/task.js";
import type { ProtoGrpcType as Workspace } from "../gen/workspace.js";
import { Refused } from "./errors.js";

const { env } = process;
const protos = loadSync(
  ["executor", "orchestrator", "registry", "task", "workspace"].map((name) => `agency/v1/${name}.proto`),
  {
    includeDirs: [fileURLToPath(new URL("../protos", import.meta.url))],
    longs: Number,
    enums: String,
    defaults: true,
    oneofs: true,
  },
);
type Protos = Executor & Orchestrator & Registry & Task & Workspace;
export const api = (grpc.loadPackageDefinition(protos) as unknown as Protos).agency.v1;
export const largeMessages = { "grpc.max_receive_message_length": 64 * 1024 * 1024 };

const PATIENCE_MS = 30_000;
const read = (path?: string) => (path ? readFileSync(path) : null);
const certificates = () => [env.AGENCY_TLS_CA, env.AGENCY_TLS_KEY, env.AGENCY_TLS_CERT].map(read);

export function refuse(message: string): never {
  throw new Refused(message);
}

function checkPlainText(addresses: string) {
  const local = (address: string) => /^(localhost|127(\.\d+){3}|\[::1\]):\d+$/i.test(address);
  if (!addresses.split(",").every(local) && !/^(1|true)$/i.test(env.AGENCY_SERVICE_MESH ?? "")) {
    refuse(`${addresses} is not a loopback HOST:PORT, so it needs TLS. Set AGENCY_TLS_CA, _CERT and _KEY.`);
  }
}

export function serverCredentials(address: string): grpc.ServerCredentials {
  const [ca, key, cert] = certificates();
  if (key && cert) {
    const mutual = env.AGENCY_TLS_CLIENT_AUTH !== "off";
    if (mutual && !ca) refuse("Callers' certificates are checked. Set AGENCY_TLS_CA.");
    return grpc.ServerCredentials.createSsl(ca, [{ private_key: key, cert_chain: cert }], mutual);
  }
  checkPlainText(address);
  return grpc.ServerCredentials.createInsecure();
}

/** The file is read each time, as it may be rotated. */
function configuredToken(): string {
  return (
    env.AGENCY_TOKEN?.trim() ||
    read(env.AGENCY_TOKEN_FILE)?.toString().match(/^\s*([^#\s]\S*)/m)?.[1] ||
    refuse("Set AGENCY_TOKEN or AGENCY_TOKEN_FILE. `agency token create` makes a token.")
  );
}

function open(server: string) {
  const [ca, key, cert] = certificates();
  const address = server.replace(/^https:\/\/|\/$/g, "");
  const encrypted = ca || server.startsWith("https://");
  if (!encrypted) checkPlainText(address);
  const { createSsl, createInsecure } = grpc.credentials;
  const target = address.includes(",") ? `ipv4:${address}` : address;
  const tls = encrypted ? createSsl(ca, key, cert) : createInsecure();
  const options = {
    ...largeMessages,
    "grpc.ssl_target_name_override": env.AGENCY_TLS_SERVER_NAME || undefined,
    "grpc.keepalive_time_ms": 10_000,
    "grpc.max_reconnect_backoff_ms": 1000,
  };
  return {
    orchestrator: new api.OrchestratorService(target, tls, options),
    registry: new api.RegistryService(target, tls, options),
    tasks: new api.TaskService(target, tls, options),
    workspace: new api.WorkspaceService(target, tls, options),
  };
}

const opened = new Map<string, ReturnType<typeof open>>();

/** All of the mesh's services answer at one address. An idle channel keeps no process alive. */
export class Connection {
  readonly stubs: ReturnType<typeof open>;

  constructor(
    address = env.AGENCY_SERVER,
    private readonly token?: string,
  ) {
    const server = address || refuse("Set AGENCY_SERVER to the mesh's HOST:PORT.");
    this.stubs = opened.get(server) ?? open(server);
    opened.set(server, this.stubs);
  }

  metadata(): grpc.Metadata {
    const headers: Record<string, string> = { authorization: `Bearer ${this.token ?? configuredToken()}` };
    propagation.inject(context.active(), headers);
    return grpc.Metadata.fromHttp2Headers(headers);
  }

  /** One unary call, which must be safe to repeat. */
  call<Response>(send: (headers: grpc.Metadata, done: grpc.requestCallback<Response>) => void) {
    return persist(
      () =>
        new Promise<Response>((resolve, reject) =>
          send(this.metadata(), (error, response) => (error ? reject(error) : resolve(response as Response))),
        ),
    );
  }
}

/** Tries again while the mesh is unavailable. Its refusals become `Refused`. */
export async function persist<Result>(work: () => Promise<Result>): Promise<Result> {
  const { UNAVAILABLE, RESOURCE_EXHAUSTED, INTERNAL, UNKNOWN } = grpc.status;
  for (let since = Date.now(), tried = since; ; tried = Date.now()) {
    try {
      return await work();
    } catch (error) {
      const { code, details } = error as grpc.ServiceError;
      if (details === undefined || [INTERNAL, UNKNOWN].includes(code)) throw error;
      if (![UNAVAILABLE, RESOURCE_EXHAUSTED].includes(code)) throw new Refused(details);
      if (Date.now() - tried > 1000) since = Date.now(); // a held call had been working
      if (Date.now() - since > PATIENCE_MS) throw error;
      await sleep(250);
    }
  }
}
