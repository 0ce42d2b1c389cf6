groups:
  - name: agency
    rules:
      - alert: AgencyRoleHasNoExecutor
        expr: >-
          sum by (namespace, role) (agency_queue_depth) > 0
          and max by (namespace, role) (agency_replicas) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Tasks wait for the role {{ $labels.role }}, which has no executor.
      - alert: AgencyQueueIsSlow
        expr: >-
          histogram_quantile(0.95,
          sum by (le, namespace, role) (rate(agency_queue_wait_seconds_bucket[10m]))) > 30
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Tasks of the role {{ $labels.role }} wait over 30 s. Add replicas.
      - alert: AgencyRunsAreFailing
        expr: >-
          sum by (namespace) (increase(agency_runs_total{state="failed"}[30m]))
          / sum by (namespace) (increase(agency_runs_total[30m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over a tenth of runs fail. See `agency stats`.
      - alert: AgencyTaskIsStuck
        expr: sum by (namespace, role) (agency_tasks_stuck) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: A task of the role {{ $labels.role }} runs far past its usual time.
      - alert: AgencyGuardTripped
        expr: sum by (namespace, guard) (increase(agency_guard_trips_total[15m])) > 0
        labels: {severity: info}
        annotations:
          summary: The {{ $labels.guard }} guard stopped a task. See `agency why`.
      - alert: AgencyRunWaitsForAPerson
        expr: max by (namespace) (agency_runs_blocked_oldest_seconds) > 86400
        labels: {severity: info}
        annotations:
          summary: A run has waited for a person for over a day. See the console's inbox.
