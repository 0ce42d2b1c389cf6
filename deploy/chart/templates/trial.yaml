{{- if .Values.trial }}
{{- $name := include "agency.name" . }}
{{- $database := get (include "agency.kept" (list $ "trial-database") | fromYaml) "POSTGRES_PASSWORD" | default (randAlphaNum 32) }}
{{- $objects := get (include "agency.kept" (list $ "trial-objects") | fromYaml) "AWS_SECRET_ACCESS_KEY" | default (randAlphaNum 32) }}
{{- $secrets := dict
  "etcd" (dict "AGENCY_ETCD" (printf "http://%s-etcd:2379" $name))
  "database" (dict
    "POSTGRES_PASSWORD" $database
    "AGENCY_DATABASE_URL" (printf "postgresql://agency:%s@%s-postgres:5432/agency" $database $name))
  "objects" (dict
    "AGENCY_STORE_URL" "s3://agency"
    "AWS_ENDPOINT_URL" (printf "http://%s-s3:8333" $name)
    "AWS_REGION" "us-east-1"
    "AWS_ACCESS_KEY_ID" "agency"
    "AWS_SECRET_ACCESS_KEY" $objects) }}
{{- range $store, $data := $secrets }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "agency.metadata" (list $ "" (printf "trial-%s" $store)) | nindent 2 }}
  annotations:
    # The volumes outlive the release, and need their passwords.
    helm.sh/resource-policy: keep
data:
  {{- range $key, $value := $data }}
  {{ $key }}: {{ b64enc $value }}
  {{- end }}
{{- end }}
{{- range $store, $port := dict "etcd" 2379 "postgres" 5432 "s3" 8333 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "agency.metadata" (list $ $store $store) | nindent 2 }}
spec:
  selector:
    {{- include "agency.labels" (list $ $store) | nindent 4 }}
  ports: [{name: tcp, port: {{ $port }}}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "agency.metadata" (list $ $store $store) | nindent 2 }}
spec:
  serviceName: {{ $name }}-{{ $store }}
  selector:
    matchLabels:
      {{- include "agency.labels" (list $ $store) | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "agency.labels" (list $ $store) | nindent 8 }}
        agency/service: {{ $store }}
    spec:
      {{- include "agency.podSecurity" 999 | nindent 6 }}
      imagePullSecrets: {{ toJson $.Values.imagePullSecrets }}
      containers:
        - name: {{ $store }}
          image: {{ get $.Values.trialStores (printf "%sImage" $store) | quote }}
          {{- if eq $store "etcd" }}
          command:
            - etcd
            - --data-dir=/data/etcd
            - --listen-client-urls=http://0.0.0.0:2379
            - --advertise-client-urls=http://{{ $name }}-etcd:2379
            - --auto-compaction-retention=1h
          {{- else if eq $store "postgres" }}
          envFrom: [{secretRef: {name: {{ $name }}-trial-database}}]
          env:
            - {name: POSTGRES_USER, value: agency}
            - {name: PGDATA, value: /data/postgres}
          {{- else }}
          command: [weed, server, -dir=/data, -ip=127.0.0.1, -s3, -s3.ip.bind=0.0.0.0, -master.telemetry=false]
          envFrom: [{secretRef: {name: {{ $name }}-trial-objects}}]
          startupProbe:
            exec:
              command: [sh, -c, echo s3.bucket.create -name agency | weed shell -master=127.0.0.1:9333]
            periodSeconds: 5
            timeoutSeconds: 30
            failureThreshold: 30
          {{- end }}
          readinessProbe: {tcpSocket: {port: {{ $port }}}, periodSeconds: 5}
          resources: {{ toJson $.Values.defaults.resources }}
          {{- include "agency.containerSecurity" $ | nindent 10 }}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            {{- if eq $store "postgres" }}
            - {name: tmp, mountPath: /var/run/postgresql, subPath: run}
            {{- end }}
      volumes: [{name: tmp, emptyDir: {}}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ $.Values.trialStores.storage }}}}
{{- end }}
{{- end }}
