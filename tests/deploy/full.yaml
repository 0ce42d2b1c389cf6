# Every optional part of the chart, switched on.
stores: {etcdTlsSecret: agency-etcd-tls}
otlpEndpoint: http://collector.observability:4317
monitoring: true
monitorLabels: {release: prometheus}
services:
  workspace: {serviceAccount: {annotations: {example.com/role: objects}}, podLabels: {identity: "true"}}
  orchestrator:
    serviceAccount: {name: journal}
    podAnnotations: {example.com/scrape: "true"}
    env: {PGSSLROOTCERT: /etc/database/ca.crt}
    volumes: [{name: database-ca, configMap: {name: database-ca}}]
    volumeMounts: [{name: database-ca, mountPath: /etc/database}]
autoscaling: {mode: keda}
settings:
  retention_days: 30
  roles: {collector: {timeout: 600}}
networkPolicies:
  clients: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ingress}}}]
gateway:
  hosts: [agency.example.com]
  ingress: {enabled: true, className: nginx, tlsSecret: agency-public}
executors:
  archive: null
  mail: {envFrom: [{secretRef: {name: smtp}}]}
  scorer: {image: scorer:1, replicas: 3, agents: [/agents/scorer.py], names: [score]}
  ranker: {image: ranker:1, command: [/ranker], env: {GREETING: "$(POD_IP)"}}
schedules:
  daily-orders:
    schedule: 0 7 * * *
    timeZone: Asia/Shanghai
    goal: "--Did orders drop yesterday? $(AGENCY_SERVER) \"$5\""
    inputs: ["@shop"]
    params: {to: me}
