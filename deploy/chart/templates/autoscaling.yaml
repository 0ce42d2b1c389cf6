{{- $scaling := .Values.autoscaling }}
{{- range $component, $pod := include "agency.pods" . | fromYaml }}
{{- if and $pod.role (ne $scaling.mode "none") }}
{{- $target := printf "%s-%s" (include "agency.name" $) $component }}
{{- /* A role with no replica is not in the registry, so no goal could be planned with it. */}}
{{- $least := max 1 $pod.replicas }}
---
{{- if eq $scaling.mode "keda" }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "agency.metadata" (list $ $component $component) | nindent 2 }}
spec:
  scaleTargetRef: {name: {{ $target }}}
  minReplicaCount: {{ $least }}
  maxReplicaCount: {{ max $least $pod.maxReplicas }}
  triggers:
    - type: prometheus
      metadata:
        serverAddress: {{ quote $scaling.prometheus }}
        threshold: {{ quote $scaling.tasksPerReplica }}
        {{- $of := printf "{namespace=%q,role=%q}" $.Release.Namespace $pod.role }}
        query: {{ printf "sum(agency_queue_depth%s) + sum(agency_tasks_running%s)" $of $of | quote }}
{{- else }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "agency.metadata" (list $ $component $component) | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ $target }}}
  minReplicas: {{ $least }}
  maxReplicas: {{ max $least $pod.maxReplicas }}
  metrics:
    - type: Resource
      resource: {name: cpu, target: {type: Utilization, averageUtilization: {{ $scaling.cpuPercent }}}}
{{- end }}
{{- end }}
{{- end }}
