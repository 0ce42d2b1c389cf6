{{- $name := include "agency.name" . }}
{{- range $component, $pod := include "agency.pods" . | fromYaml }}
{{- $gateway := eq $pod.service "gateway" }}
{{- $executor := eq $pod.service "executor" }}
{{- $token := $executor | ternary $component ($gateway | ternary "" "services") }}
{{- $files := list $ $token (list "ca.crt" "tls.crt" "tls.key") }}
{{- $store := include "agency.storeSecret" (list $ $pod.service) }}
{{- $etcdTls := and (eq $pod.service "registry") (not $.Values.trial) $.Values.stores.etcdTlsSecret }}
{{- $account := $pod.serviceAccount.name }}
{{- if and (not $account) $pod.serviceAccount.annotations }}
{{- $account = printf "%s-%s" $name $component }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "agency.metadata" (list $ $component $component) | nindent 2 }}
  annotations: {{ toJson $pod.serviceAccount.annotations }}
{{- end }}
{{- if eq $component "executor-archive" }}
{{- include "agency.checkArchives" (list $.Values.settings.archive $pod.volumeMounts) }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "agency.metadata" (list $ $component $component) | nindent 2 }}
spec:
  {{- if or (not $executor) (eq $.Values.autoscaling.mode "none") }}
  replicas: {{ $pod.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "agency.labels" (list $ $component) | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "agency.labels" (list $ $component) | nindent 8 }}
        agency/service: {{ $pod.service }}
        {{- include "agency.entries" $pod.podLabels | nindent 8 }}
      annotations:
        {{- include "agency.entries" $pod.podAnnotations | nindent 8 }}
        checksum/settings: {{ toYaml $.Values.settings | sha256sum | quote }}
        {{- if eq $pod.service "orchestrator" }}
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
        {{- end }}
    spec:
      {{- include "agency.podSecurity" 65532 | nindent 6 }}
      {{- with $account }}
      serviceAccountName: {{ quote . }}
      {{- end }}
      # Draining gives running attempts 25 s.
      terminationGracePeriodSeconds: 40
      imagePullSecrets: {{ toJson $.Values.imagePullSecrets }}
      nodeSelector: {{ toJson $pod.nodeSelector }}
      tolerations: {{ toJson $pod.tolerations }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "agency.labels" (list $ $component) | nindent 14 }}
      containers:
        - name: {{ $pod.service }}
          image: {{ quote $pod.image }}
          {{- if $pod.command }}
          command: {{ toJson $pod.command }}
          {{- else }}
          command:
            - agency
            - serve
            - {{ $pod.service }}
            - --listen=0.0.0.0:{{ $gateway | ternary 8443 7400 }}
            {{- if has $pod.service (list "orchestrator" "executor") }}
            - --advertise=$(POD_IP):7400
            {{- end }}
            {{- range $pod.agents }}
            - {{ printf "--agents=%s" . | quote }}
            {{- else }}{{ if $executor }}
            - --role={{ $pod.role }}
            {{- end }}{{ end }}
          {{- end }}
          env:
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            {{- include "agency.callerEnv" $ | nindent 12 }}
            {{- if not $.Values.serviceMesh }}
            - {name: AGENCY_TLS_CERT, value: /etc/agency/tls/tls.crt}
            - {name: AGENCY_TLS_KEY, value: /etc/agency/tls/tls.key}
            {{- end }}
            {{- if $gateway }}
            - name: AGENCY_GATEWAY_HOSTS
              value: {{ concat (list "localhost" "127.0.0.1" (printf "%s-gateway" $name)) $.Values.gateway.hosts | join "," | quote }}
            {{- else }}
            - {name: AGENCY_TOKEN_FILE, value: /etc/agency/token/token}
            - {name: AGENCY_CONFIG, value: /etc/agency/settings/agency.yaml}
            - {name: AGENCY_HEALTH_LISTEN, value: "0.0.0.0:7401"}
            {{- range list "registry" "workspace" "planner" "verifier" }}
            - {name: AGENCY_{{ upper . }}, value: "{{ $name }}-{{ . }}:7400"}
            {{- end }}
            {{- end }}
            {{- if eq $pod.service "orchestrator" }}
            - {name: AGENCY_METRICS, value: "0.0.0.0:9464"}
            {{- end }}
            {{- if $etcdTls }}
            - {name: AGENCY_ETCD_CA, value: /etc/agency/etcd/ca.crt}
            - {name: AGENCY_ETCD_CERT, value: /etc/agency/etcd/tls.crt}
            - {name: AGENCY_ETCD_KEY, value: /etc/agency/etcd/tls.key}
            {{- end }}
            {{- range $variable, $value := $pod.env }}
            - {name: {{ quote $variable }}, value: {{ include "agency.literal" $value }}}
            {{- end }}
          envFrom: {{ concat ($store | empty | ternary list (list (dict "secretRef" (dict "name" $store)))) $pod.envFrom | default list | toJson }}
          ports:
            {{- if $gateway }}
            - {name: web, containerPort: 8443}
            {{- else }}
            - {name: grpc, containerPort: 7400}
            {{- end }}
            {{- if eq $pod.service "orchestrator" }}
            - {name: metrics, containerPort: 9464}
            {{- end }}
          {{- $probe := "grpc: {port: 7401}" }}
          {{- if $gateway }}
          {{- $probe = printf "httpGet: {path: /healthz, port: 8443, scheme: %s}" ($.Values.serviceMesh | ternary "HTTP" "HTTPS") }}
          {{- else if $pod.command }}
          {{- $probe = "tcpSocket: {port: 7400}" }}
          {{- end }}
          startupProbe: { {{- $probe }}, periodSeconds: 2, failureThreshold: 150}
          {{- if $executor }}
          {{- /* Its work comes through the registry, and a busy agent must not get it killed. */}}
          readinessProbe: { {{- $probe }}, timeoutSeconds: 10}
          {{- else }}
          readinessProbe: { {{- $probe }}, periodSeconds: 5, timeoutSeconds: 5}
          livenessProbe: { {{- $probe }}, timeoutSeconds: 10, failureThreshold: 6}
          {{- end }}
          resources: {{ toJson $pod.resources }}
          {{- include "agency.containerSecurity" $ | nindent 10 }}
          volumeMounts:
            {{- include "agency.mounts" $files | nindent 12 }}
            - {name: settings, mountPath: /etc/agency/settings, readOnly: true}
            {{- include "agency.entries" $pod.volumeMounts | nindent 12 }}
            {{- if $etcdTls }}
            - {name: etcd, mountPath: /etc/agency/etcd, readOnly: true}
            {{- end }}
      volumes:
        {{- include "agency.volumes" $files | nindent 8 }}
        - {name: settings, configMap: {name: {{ $name }}-settings}}
        {{- include "agency.entries" $pod.volumes | nindent 8 }}
        {{- if $etcdTls }}
        - {name: etcd, secret: {secretName: {{ $etcdTls }}, defaultMode: 0440}}
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "agency.metadata" (list $ $component $component) | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "agency.labels" (list $ $component) | nindent 6 }}
{{- if not $executor }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "agency.metadata" (list $ $component $component) | nindent 2 }}
spec:
  {{- if not (has $pod.service (list "orchestrator" "gateway")) }}
  # Callers get every pod's address and balance their calls themselves.
  clusterIP: None
  {{- end }}
  selector:
    {{- include "agency.labels" (list $ $component) | nindent 4 }}
  ports:
    {{- if $gateway }}
    - {name: web, port: 8443, appProtocol: {{ $.Values.serviceMesh | ternary "http" "https" }}}
    {{- else }}
    - {name: grpc, port: 7400, appProtocol: {{ $.Values.serviceMesh | ternary "grpc" "tcp" }}}
    {{- end }}
{{- end }}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "agency.metadata" (list $ "" "settings") | nindent 2 }}
data:
  agency.yaml: {{ toYaml .Values.settings | quote }}
