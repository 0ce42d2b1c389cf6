{{- /* An orchestrator also migrates when it starts. This stops a bad upgrade before any pod changes. */}}
{{- $orchestrator := (include "agency.pods" . | fromYaml).orchestrator }}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "agency.metadata" (list $ "migration" "migration") | nindent 2 }}
  annotations:
    helm.sh/hook: post-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 2
  activeDeadlineSeconds: 600
  template:
    metadata:
      labels:
        {{- include "agency.labels" (list $ "migration") | nindent 8 }}
        agency/service: migration
        {{- include "agency.entries" $orchestrator.podLabels | nindent 8 }}
      annotations: {{ toJson $orchestrator.podAnnotations }}
    spec:
      {{- with $orchestrator.serviceAccount.name }}
      serviceAccountName: {{ quote . }}
      {{- end }}
      {{- include "agency.podSecurity" 65532 | nindent 6 }}
      restartPolicy: Never
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      containers:
        - name: migration
          image: {{ quote .Values.image }}
          command: [agency, migrate]
          envFrom: [{secretRef: {name: {{ include "agency.storeSecret" (list $ "orchestrator") }}}}]
          resources: {{ toJson .Values.defaults.resources }}
          {{- include "agency.containerSecurity" $ | nindent 10 }}
          {{- if $orchestrator.env }}
          env:
          {{- end }}
            {{- range $variable, $value := $orchestrator.env }}
            - {name: {{ quote $variable }}, value: {{ include "agency.literal" $value }}}
            {{- end }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- include "agency.entries" $orchestrator.volumeMounts | nindent 12 }}
      volumes:
        - {name: tmp, emptyDir: {}}
        {{- include "agency.entries" $orchestrator.volumes | nindent 8 }}
{{- range $schedule, $run := .Values.schedules }}
{{- $files := list $ "schedules" (list "ca.crt") }}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- include "agency.metadata" (list $ "schedule" (printf "run-%s" $schedule)) | nindent 2 }}
spec:
  schedule: {{ quote $run.schedule }}
  timeZone: {{ $run.timeZone | default "Etc/UTC" | quote }}
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 3600
  jobTemplate:
    spec:
      template:
        metadata:
          labels:
            {{- include "agency.labels" (list $ "schedule") | nindent 12 }}
        spec:
          {{- include "agency.podSecurity" 65532 | nindent 10 }}
          restartPolicy: Never
          imagePullSecrets: {{ toJson $.Values.imagePullSecrets }}
          containers:
            - name: run
              image: {{ quote $.Values.image }}
              command:
                - agency
                - run
                - --detach
                - --json
                # A job is named after its scheduled time, so a second start finds the first's run.
                - --request-id=$(JOB_NAME)
                {{- range $run.inputs }}
                - -i
                - {{ include "agency.literal" . }}
                {{- end }}
                {{- range $key, $value := $run.params }}
                - -p
                - {{ include "agency.literal" (printf "%s=%s" $key $value) }}
                {{- end }}
                - "--"
                - {{ include "agency.literal" $run.goal }}
              env:
                - name: JOB_NAME
                  valueFrom: {fieldRef: {fieldPath: "metadata.labels['batch.kubernetes.io/job-name']"}}
                - {name: TZ, value: {{ $run.timeZone | default "Etc/UTC" | quote }}}
                - {name: AGENCY_TOKEN_FILE, value: /etc/agency/token/token}
                {{- include "agency.callerEnv" $ | nindent 16 }}
              resources: {{ toJson $.Values.defaults.resources }}
              {{- include "agency.containerSecurity" $ | nindent 14 }}
              volumeMounts:
                {{- include "agency.mounts" $files | nindent 16 }}
          volumes:
            {{- include "agency.volumes" $files | nindent 12 }}
{{- end }}
