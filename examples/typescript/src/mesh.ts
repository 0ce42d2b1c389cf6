// What the client and the agent share: the protos, TLS, the token, tracing and exact JSON.
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import * as grpc from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";
import { context, propagation } from "@opentelemetry/api";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-grpc";
import { resourceFromAttributes } from "@opentelemetry/resources";
import { BatchSpanProcessor, NodeTracerProvider } from "@opentelemetry/sdk-trace-node";
import { parse, parseNumberAndBigInt, stringify } from "lossless-json";
import type { ProtoGrpcType as Executor } from "../gen/executor.js";
import type { ProtoGrpcType as Orchestrator } from "../gen/orchestrator.js";
import type { ProtoGrpcType as Registry } from "../gen/registry.js";

const { env } = process;
const protos = loadSync(
  ["executor", "orchestrator", "registry"].map((name) => `agency/v1/${name}.proto`),
  {
    includeDirs: [fileURLToPath(new URL("../protos", import.meta.url))],
    longs: Number,
    enums: String,
    defaults: true,
    oneofs: true,
  },
);
type Protos = Executor & Orchestrator & Registry;
export const api = (grpc.loadPackageDefinition(protos) as unknown as Protos).agency.v1;
export const largeMessages = { "grpc.max_receive_message_length": 64 * 1024 * 1024 };

// JSON.parse would round integers above 2^53. Here every integer is a bigint.
export const decode = (json: Buffer) => parse(json.toString(), null, parseNumberAndBigInt);
export const encode = (value: unknown) => Buffer.from(stringify(value) ?? "null");

export function quit(message: string): never {
  console.error(message);
  process.exit(2);
}

const read = (path?: string) => (path ? readFileSync(path) : null);
const [ca, key, cert] = [env.AGENCY_TLS_CA, env.AGENCY_TLS_KEY, env.AGENCY_TLS_CERT].map(read);

function checkPlainText(address: string) {
  const local = /^(localhost|127(\.\d+){3}|\[::1\]):\d+$/i.test(address);
  if (!local && !/^(1|true)$/i.test(env.AGENCY_SERVICE_MESH ?? "")) {
    quit(`${address} is not a loopback HOST:PORT, so it needs TLS. Set AGENCY_TLS_CA, _CERT and _KEY.`);
  }
}

/** A client of one of the mesh's services, which all answer at AGENCY_SERVER. */
export function connect<Client>(
  Service: new (to: string, tls: grpc.ChannelCredentials, options: grpc.ClientOptions) => Client,
): Client {
  const server = env.AGENCY_SERVER || quit("Set AGENCY_SERVER to the mesh's HOST:PORT.");
  const address = server.replace(/^https:\/\/|\/$/g, "");
  const encrypted = ca || server.startsWith("https://");
  if (!encrypted) checkPlainText(address);
  const { createSsl, createInsecure } = grpc.credentials;
  return new Service(address, encrypted ? createSsl(ca, key, cert) : createInsecure(), {
    ...largeMessages,
    "grpc.ssl_target_name_override": env.AGENCY_TLS_SERVER_NAME || undefined,
    "grpc.keepalive_time_ms": 10_000,
    "grpc.max_reconnect_backoff_ms": 1000,
  });
}

export function serverCredentials(address: string): grpc.ServerCredentials {
  if (key && cert) {
    const mutual = env.AGENCY_TLS_CLIENT_AUTH !== "off";
    if (mutual && !ca) quit("Callers' certificates are checked. Set AGENCY_TLS_CA.");
    return grpc.ServerCredentials.createSsl(ca, [{ private_key: key, cert_chain: cert }], mutual);
  }
  checkPlainText(address);
  return grpc.ServerCredentials.createInsecure();
}

/** The token and the current trace context. The file is read each time, as it may be rotated. */
export function metadata(): grpc.Metadata {
  const token =
    env.AGENCY_TOKEN?.trim() ||
    read(env.AGENCY_TOKEN_FILE)?.toString().match(/^\s*([^#\s]\S*)/m)?.[1] ||
    quit("Set AGENCY_TOKEN or AGENCY_TOKEN_FILE. `agency token create` makes a token.");
  const headers: Record<string, string> = { authorization: `Bearer ${token}` };
  propagation.inject(context.active(), headers);
  return grpc.Metadata.fromHttp2Headers(headers);
}

/** Shut the provider down before exiting, so that the last spans are sent. */
export function startTracing(service: string): NodeTracerProvider {
  const wanted = env.OTEL_EXPORTER_OTLP_ENDPOINT || env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT;
  const provider = new NodeTracerProvider({
    resource: resourceFromAttributes({ "service.name": service }),
    spanProcessors: wanted ? [new BatchSpanProcessor(new OTLPTraceExporter())] : [],
  });
  provider.register();
  return provider;
}
