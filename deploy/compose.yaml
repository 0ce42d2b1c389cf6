# A whole mesh on one machine. docs/deployment.md has the commands.
name: agency

x-service: &service
  image: agency:0.1.0
  pull_policy: never
  read_only: true
  cap_drop: [ALL]
  volumes: [/tmp]
  restart: unless-stopped
  stop_grace_period: 35s

x-environment: &environment
  # The private network stands in for TLS, and the ports are published on loopback only.
  AGENCY_SERVICE_MESH: "1"
  AGENCY_SERVER: orchestrator:7400
  AGENCY_REGISTRY: registry:7400
  AGENCY_WORKSPACE: workspace:7400
  AGENCY_PLANNER: planner:7400
  AGENCY_VERIFIER: verifier:7400
  OTEL_EXPORTER_OTLP_ENDPOINT: http://jaeger:4317

x-token: &token
  AGENCY_TOKEN: ${AGENCY_TOKEN:?Export AGENCY_TOKEN as a long random text}

x-s3: &s3
  AWS_ACCESS_KEY_ID: agency
  AWS_SECRET_ACCESS_KEY: ${STORE_PASSWORD:?Export STORE_PASSWORD as random letters and digits}

services:
  orchestrator:
    <<: *service
    # The others use this image. Several builds of one tag would race.
    build: {context: .., dockerfile: deploy/Dockerfile}
    command: [serve, orchestrator, --listen, "0.0.0.0:7400", --advertise, "orchestrator:7400"]
    environment:
      <<: [*environment, *token]
      AGENCY_DATABASE_URL: postgresql://agency:${STORE_PASSWORD}@postgres/agency
    ports: ["127.0.0.1:7400:7400"]
  registry:
    <<: *service
    command: [serve, registry, --listen, "0.0.0.0:7400"]
    environment:
      <<: [*environment, *token]
      AGENCY_ETCD: http://etcd:2379
  workspace:
    <<: *service
    command: [serve, workspace, --listen, "0.0.0.0:7400"]
    environment:
      <<: [*environment, *token, *s3]
      AGENCY_STORE_URL: s3://agency
      AWS_ENDPOINT_URL: http://s3:8333
      AWS_REGION: us-east-1
    depends_on:
      s3: {condition: service_healthy}
  planner:
    <<: *service
    command: [serve, planner, --listen, "0.0.0.0:7400"]
    environment: {<<: [*environment, *token]}
  verifier:
    <<: *service
    command: [serve, verifier, --listen, "0.0.0.0:7400"]
    environment: {<<: [*environment, *token]}
  executor:
    <<: *service
    command:
      - serve
      - executor
      - --listen=0.0.0.0:7400
      - --advertise=executor:7400
      - --role=collector
      - --role=cleaner
      - --role=extractor
      - --role=analyzer
      - --role=checker
      - --role=reporter
      - --role=auditor
      - --role=summarizer
    environment: {<<: [*environment, *token]}
  gateway:
    <<: *service
    command: [serve, gateway, --listen, "0.0.0.0:8080"]
    environment:
      <<: *environment
      AGENCY_GATEWAY_HOSTS: localhost,127.0.0.1
      AGENCY_TRACE_URL: http://localhost:16686/trace/{trace_id}
    ports: ["127.0.0.1:8080:8080"]

  etcd:
    image: quay.io/coreos/etcd:v3.5.21
    command:
      - etcd
      - --data-dir=/data
      - --listen-client-urls=http://0.0.0.0:2379
      - --advertise-client-urls=http://etcd:2379
      - --auto-compaction-retention=1h
    restart: unless-stopped
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: agency
      POSTGRES_PASSWORD: ${STORE_PASSWORD}
    volumes: ["journal:/var/lib/postgresql/data"]
    restart: unless-stopped
  s3:
    image: chrislusf/seaweedfs:4.18
    command: [server, -dir=/data, -ip=127.0.0.1, -s3, -s3.ip.bind=0.0.0.0, -master.telemetry=false]
    environment: *s3
    healthcheck:
      test: echo s3.bucket.create -name agency | weed shell -master=127.0.0.1:9333
      interval: 10s
      retries: 12
    volumes: ["objects:/data"]
    restart: unless-stopped
  jaeger:
    image: jaegertracing/all-in-one:1.68.0
    ports: ["127.0.0.1:16686:16686"]

volumes:
  journal:
  objects:
