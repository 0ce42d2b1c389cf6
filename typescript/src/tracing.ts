import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-grpc";
import { resourceFromAttributes } from "@opentelemetry/resources";
import { BatchSpanProcessor, NodeTracerProvider } from "@opentelemetry/sdk-trace-node";

/** Exports spans if the `OTEL_*` variables ask. Shut it down before exiting, to send the last ones. */
export function startTracing(service: string): { shutdown(): Promise<void> } {
  const { env } = process;
  const wanted = env.OTEL_EXPORTER_OTLP_ENDPOINT || env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT;
  const provider = new NodeTracerProvider({
    resource: resourceFromAttributes({ "service.name": service }),
    spanProcessors: wanted ? [new BatchSpanProcessor(new OTLPTraceExporter())] : [],
  });
  provider.register();
  return provider;
}
