// `go mod tidy` adds the current gRPC, protobuf and OpenTelemetry modules.
module example.com/agency

go 1.19
