{{/* Short enough to leave room for the longest suffix. */}}
{{- define "agency.name" -}}
{{ .Release.Name | trunc 24 | trimSuffix "-" }}
{{- end }}

{{/* Takes a list: the root context and a component. */}}
{{- define "agency.labels" -}}
app.kubernetes.io/name: agency
app.kubernetes.io/instance: {{ (index . 0).Release.Name | quote }}
{{- with index . 1 }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- end }}

{{/* Takes a list: the root context, a component and the name's suffix. */}}
{{- define "agency.metadata" -}}
name: {{ include "agency.name" (index . 0) }}-{{ index . 2 }}
namespace: {{ (index . 0).Release.Namespace }}
labels:
  {{- include "agency.labels" . | nindent 2 }}
{{- end }}

{{/* Every long-running pod's settings by component, with the defaults filled in. */}}
{{- define "agency.pods" -}}
{{- $pods := dict }}
{{- $defaults := merge (deepCopy .Values.defaults) (dict "image" .Values.image) }}
{{- range $name, $own := .Values.services }}
{{- $_ := set $pods $name (mergeOverwrite (deepCopy $defaults) $own (dict "service" $name)) }}
{{- end }}
{{- range $role, $own := .Values.executors }}
{{- if kindIs "map" $own }}
{{- $facts := dict "service" "executor" "role" $role "names" ($own.names | default (list $role (printf "%s_*" $role))) }}
{{- $_ := set $pods (printf "executor-%s" $role) (mergeOverwrite (deepCopy $defaults) $own $facts) }}
{{- end }}
{{- end }}
{{- toYaml $pods }}
{{- end }}

{{/* Takes the user id. */}}
{{- define "agency.podSecurity" -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: {{ . }}
  runAsGroup: {{ . }}
  fsGroup: {{ . }}
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "agency.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* How any pod reaches the mesh. */}}
{{- define "agency.callerEnv" -}}
- {name: AGENCY_SERVER, value: "{{ include "agency.name" . }}-orchestrator:7400"}
{{- if .Values.serviceMesh }}
- {name: AGENCY_SERVICE_MESH, value: "1"}
{{- else }}
- {name: AGENCY_TLS_CA, value: /etc/agency/tls/ca.crt}
- {name: AGENCY_TLS_SERVER_NAME, value: {{ include "agency.name" . }}-orchestrator}
{{- end }}
{{- with .Values.otlpEndpoint }}
- {name: OTEL_EXPORTER_OTLP_ENDPOINT, value: {{ quote . }}}
{{- end }}
{{- end }}

{{/* Takes a list: the root context, the pod's key in the tokens Secret, and its TLS files. */}}
{{- define "agency.volumes" -}}
{{- $ := index . 0 -}}
- {name: tmp, emptyDir: {}}
{{- with index . 1 }}
- name: token
  secret:
    secretName: {{ $.Values.tokensSecret | default (printf "%s-tokens" (include "agency.name" $)) }}
    defaultMode: 0440
    items: [{key: {{ . }}, path: token}]
{{- end }}
{{- if not $.Values.serviceMesh }}
- name: tls
  secret:
    secretName: {{ $.Values.tlsSecret | default (printf "%s-tls" (include "agency.name" $)) }}
    defaultMode: 0440
    items:
      {{- range index . 2 }}
      - {key: {{ . }}, path: {{ . }}}
      {{- end }}
{{- end }}
{{- end }}

{{/* Takes the same list. Whole Secrets are mounted, so that changes reach running pods. */}}
{{- define "agency.mounts" -}}
- {name: tmp, mountPath: /tmp}
{{- if index . 1 }}
- {name: token, mountPath: /etc/agency/token, readOnly: true}
{{- end }}
{{- if not (index . 0).Values.serviceMesh }}
- {name: tls, mountPath: /etc/agency/tls, readOnly: true}
{{- end }}
{{- end }}

{{/* Takes a list: the root context and a service. Gives the Secret of that service's store. */}}
{{- define "agency.storeSecret" -}}
{{- $ := index . 0 }}
{{- with get (dict "registry" "etcd" "orchestrator" "database" "workspace" "objects") (index . 1) }}
{{- $.Values.trial | ternary (printf "%s-trial-%s" (include "agency.name" $) .) (get $.Values.stores (printf "%sSecret" .)) }}
{{- end }}
{{- end }}

{{/* Takes a list: the root context and a Secret's suffix. Gives its data, so upgrades keep it. */}}
{{- define "agency.kept" -}}
{{- $ := index . 0 }}
{{- $found := lookup "v1" "Secret" $.Release.Namespace (printf "%s-%s" (include "agency.name" $) (index . 1)) }}
{{- $data := dict }}
{{- range $key, $value := $found.data }}{{ $_ := set $data $key (b64dec $value) }}{{ end }}
{{- toYaml $data }}
{{- end }}

{{/* Kubernetes would expand $(NAME) in a user's text. */}}
{{- define "agency.literal" -}}
{{ . | replace "$" "$$" | quote }}
{{- end }}

{{/* A map's or a list's entries, to go after others. An empty one gives nothing. */}}
{{- define "agency.entries" -}}
{{- with . }}{{ toYaml . }}{{ end }}
{{- end }}

{{/* Takes a list: the archives and the pod's mounts. Any other folder goes with its pod. */}}
{{- define "agency.checkArchives" -}}
{{- range $archive, $entry := index . 0 }}
{{- $url := $entry }}
{{- if kindIs "map" $entry }}{{ $url = $entry.url }}{{ end }}
{{- $path := trimPrefix "file://" $url }}
{{- $kept := or (contains "://" $path) (hasPrefix "${" $path) }}
{{- range index $ 1 }}
{{- $kept = or $kept (hasPrefix (printf "%s/" (clean .mountPath)) (printf "%s/" (clean $path))) }}
{{- end }}
{{- if not $kept }}
{{- fail (printf "The archive %s would be lost with its pod. Give it an s3:// URL, or a path under one of executors.archive.volumeMounts." $archive) }}
{{- end }}
{{- end }}
{{- end }}
