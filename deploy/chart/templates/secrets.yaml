{{- $name := include "agency.name" . }}
{{- if not .Values.tokensSecret }}
{{- $kept := include "agency.kept" (list $ "tokens") | fromYaml }}
{{- $data := dict }}
{{- range list "admin" "schedules" }}
{{- $_ := set $data . (get $kept . | default (randAlphaNum 40)) }}
{{- end }}
{{- $lines := list $data.admin (printf "%s submit schedules" $data.schedules) }}
{{- range $component, $pod := include "agency.pods" . | fromYaml }}
{{- if $pod.role }}
{{- $token := get $kept $component | default (randAlphaNum 40) }}
{{- $_ := set $data $component $token }}
{{- $lines = append $lines (printf "%s agent %s %s" $token $component (join "," $pod.names)) }}
{{- end }}
{{- end }}
{{- $_ := set $data "services" (join "\n" $lines) }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "agency.metadata" (list $ "" "tokens") | nindent 2 }}
data:
  {{- range $key, $value := $data }}
  {{ $key }}: {{ b64enc $value }}
  {{- end }}
{{- end }}
{{- if not (or .Values.tlsSecret .Values.serviceMesh) }}
{{- $data := include "agency.kept" (list $ "tls") | fromYaml }}
{{- if not $data }}
{{- $authority := genCA (printf "%s-authority" $name) 3650 }}
{{- $hosts := list "localhost" }}
{{- range list "orchestrator" "gateway" }}
{{- $short := printf "%s-%s" $name . }}
{{- $hosts = concat $hosts (list $short (printf "%s.%s" $short $.Release.Namespace) (printf "%s.%s.svc" $short $.Release.Namespace)) }}
{{- end }}
{{- $leaf := genSignedCert $name (list "127.0.0.1") $hosts 1825 $authority }}
{{- $data = dict "ca.crt" $authority.Cert "tls.crt" $leaf.Cert "tls.key" $leaf.Key }}
{{- end }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  {{- include "agency.metadata" (list $ "" "tls") | nindent 2 }}
data:
  {{- range $key, $value := $data }}
  {{ $key }}: {{ b64enc $value }}
  {{- end }}
{{- end }}
