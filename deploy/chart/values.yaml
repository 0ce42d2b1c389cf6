# The image that deploy/Dockerfile builds.
image: agency:0.1.0
imagePullSecrets: []

# Run a single etcd, PostgreSQL and S3 server in the release. They have no replicas and no backup.
trial: false
trialStores:
  etcdImage: quay.io/coreos/etcd:v3.5.21
  postgresImage: postgres:17
  s3Image: chrislusf/seaweedfs:4.18
  storage: 10Gi

# Without `trial`: existing Secrets. Each reaches only the service that uses its store.
stores:
  etcdSecret: agency-etcd # AGENCY_ETCD
  etcdTlsSecret: "" # ca.crt, tls.crt and tls.key
  databaseSecret: agency-database # AGENCY_DATABASE_URL
  objectsSecret: agency-objects # AGENCY_STORE_URL and the AWS_* variables

# A Secret with ca.crt, tls.crt and tls.key, such as cert-manager's. By default one is made.
tlsSecret: ""
# A Secret with the keys that docs/deployment.md lists. By default one is made.
tokensSecret: ""
# A service mesh encrypts the traffic, so the services use no TLS of their own. Tokens stay on.
serviceMesh: false

# agency.yaml for every pod. Write secrets as ${VAR}, and give them through `envFrom`.
settings: {}
# Where to send traces, such as http://otel-collector.observability:4317.
otlpEndpoint: ""

# What any entry under `services` or `executors` starts from.
defaults:
  replicas: 1
  maxReplicas: 10
  resources:
    requests: {cpu: 100m, memory: 192Mi}
    limits: {memory: 2Gi}
  env: {}
  envFrom: []
  nodeSelector: {}
  tolerations: []
  podAnnotations: {}
  podLabels: {}
  # For workload identity: an existing account's `name`, or `annotations` for one that the chart makes.
  serviceAccount: {name: "", annotations: {}}
  # Such as a private authority's certificate, or a claim to archive to.
  volumes: []
  volumeMounts: []

services:
  orchestrator: {replicas: 2}
  registry: {replicas: 2}
  workspace: {replicas: 2}
  planner: {replicas: 2}
  verifier: {replicas: 2}
  gateway: {replicas: 2}

# One Deployment for each role. `names` are the agents that its token may register (globs work).
# `agents` names files in the image; without it, the role's installed agents run. `command` replaces
# the Python executor with one in any language. Set a role to null to drop it.
executors:
  collector:
    names: [describe_dataset, collect_sales, collect_feedback, collect_orders, collect_sources, as_parquet]
  cleaner: {names: [clean_sales]}
  extractor: {names: [extract_feedback]}
  analyzer:
    names:
      - answer_question
      - analyze_sales
      - frame_sales_question
      - attribute_feedback
      - judge_feedback_sentiment
      - judge_orders
      - propose_claims
  checker: {names: [weigh_claims]}
  reporter:
    names: [write_description, render_dossier, "write_sales_*", "write_feedback_*", "write_orders_*", "write_research_*"]
  auditor: {names: [audit_report]}
  summarizer: {names: [summarize_text]}
  sql: {names: [describe_database, run_sql]}
  http: {names: [call_api]}
  mail: {names: [compose_mail, send_mail]}
  archive: {names: [archive_report]}

autoscaling:
  # keda scales each role on its queue, hpa on CPU, and none keeps `replicas`.
  mode: hpa
  prometheus: http://prometheus-operated.monitoring:9090
  tasksPerReplica: 8
  cpuPercent: 70

networkPolicies:
  enabled: true
  # Who may reach the orchestrator and the gateway, and who may read metrics. Empty means anyone.
  clients: []
  monitoring: []

gateway:
  # The names that people reach the console by, besides localhost.
  hosts: []
  ingress:
    enabled: false
    className: ""
    annotations: {}
    tlsSecret: ""

# A PodMonitor, the alert rules and the dashboard, for the Prometheus operator and Grafana.
monitoring: false
# The labels that your Prometheus selects those by, such as {release: kube-prometheus-stack}.
monitorLabels: {}

# Goals on a timetable: NAME: {schedule, timeZone, goal, inputs, params}.
schedules: {}
