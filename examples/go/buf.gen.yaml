version: v2
clean: true
inputs:
  - directory: ../..
    paths: [../../protos/agency]
managed:
  enabled: true
  override:
    - file_option: go_package_prefix
      value: example.com/agency/gen
plugins:
  - local: protoc-gen-go
    out: gen
    opt: paths=source_relative
  - local: protoc-gen-go-grpc
    out: gen
    opt: paths=source_relative
