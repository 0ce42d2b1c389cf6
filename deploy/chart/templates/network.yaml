{{- if .Values.networkPolicies.enabled }}
{{- $policies := .Values.networkPolicies }}
{{- /* By `agency/service` label: the port, and the pods that may call it. */}}
{{- $callers := dict
  "executor" (list 7400 "orchestrator")
  "planner" (list 7400 "orchestrator")
  "verifier" (list 7400 "orchestrator")
  "workspace" (list 7400 "orchestrator" "verifier")
  "registry" (list 7400 "orchestrator" "planner" "verifier" "executor") }}
{{- if .Values.trial }}
{{- $_ := set $callers "etcd" (list 2379 "registry") }}
{{- $_ = set $callers "postgres" (list 5432 "orchestrator" "migration") }}
{{- $_ = set $callers "s3" (list 8333 "workspace") }}
{{- end }}
{{- range $service, $rule := $callers }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "agency.metadata" (list $ "" $service) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "agency.labels" (list $ "") | nindent 6 }}
      agency/service: {{ $service }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: {{ first $rule }}}]
      from:
        - podSelector:
            matchLabels:
              {{- include "agency.labels" (list $ "") | nindent 14 }}
            matchExpressions: [{key: agency/service, operator: In, values: {{ rest $rule | toJson }}}]
{{- end }}
{{- range $service, $port := dict "orchestrator" 7400 "gateway" 8443 }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "agency.metadata" (list $ "" $service) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "agency.labels" (list $ $service) | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: {{ $port }}}]
      from:
        - podSelector:
            matchLabels:
              {{- include "agency.labels" (list $ "") | nindent 14 }}
    - ports: [{port: {{ $port }}}]
      from: {{ toJson $policies.clients }}
    {{- if eq $service "orchestrator" }}
    - ports: [{port: 9464}]
      from: {{ toJson $policies.monitoring }}
    {{- end }}
{{- end }}
{{- end }}
{{- with .Values.gateway }}
{{- if .ingress.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "agency.metadata" (list $ "gateway" "gateway") | nindent 2 }}
  annotations: {{ toJson .ingress.annotations }}
spec:
  {{- with .ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: {{ toJson .hosts }}
      secretName: {{ required "The ingress needs gateway.ingress.tlsSecret, as tokens pass through it." .ingress.tlsSecret }}
  rules:
    {{- range .hosts }}
    - host: {{ quote . }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend: {service: {name: {{ include "agency.name" $ }}-gateway, port: {name: web}}}
    {{- else }}
    {{- fail "The ingress needs a name in gateway.hosts." }}
    {{- end }}
{{- end }}
{{- end }}
