{{- if .Values.monitoring }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "agency.metadata" (list $ "orchestrator" "orchestrator") | nindent 2 }}
    {{- include "agency.entries" .Values.monitorLabels | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "agency.labels" (list $ "orchestrator") | nindent 6 }}
  podMetricsEndpoints: [{port: metrics, interval: 15s}]
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "agency.metadata" (list $ "" "alerts") | nindent 2 }}
    {{- include "agency.entries" .Values.monitorLabels | nindent 4 }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "agency.metadata" (list $ "" "dashboard") | nindent 2 }}
    grafana_dashboard: "1"
data:
  agency.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
