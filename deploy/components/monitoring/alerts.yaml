# Without the operator, what is under spec is a Prometheus rule file.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: lookout
spec:
  groups:
    - name: lookout
      rules:
        - alert: LookoutDown
          expr: absent(up{job="lookout"} == 1)
          for: 10m
          labels: {severity: critical}
          annotations:
            summary: No replica of Lookout answers.
            description: Nothing is triaged. Read the pod's events and log.
        - alert: LookoutDatabaseUnreadable
          expr: up{job="lookout"} == 1 unless on (instance) lookout_queue_oldest_seconds
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: "{{ $labels.instance }} cannot read its database."
            description: No event is accepted. The log names the cause.
        - alert: LookoutQueueStalled
          expr: max(lookout_queue_oldest_seconds) > 600
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: A job has waited {{ $value | humanizeDuration }} for a worker.
            description: See that the database has room and takes writes, then add workers or replicas.
        - alert: LookoutJobsSetAside
          expr: max by (kind) (lookout_queue_jobs{state="failed"}) > (max by (kind) (lookout_queue_jobs{state="failed"} offset 1h) or 0 * max by (kind) (lookout_queue_jobs{state="failed"}))
          labels: {severity: warning}
          annotations:
            summary: Jobs of the kind {{ $labels.kind }} were set aside in the last hour.
            description: Run "lookout jobs list" for the reasons, and then "lookout jobs retry".
        - alert: LookoutServiceFailing
          expr: sum by (service) (increase(lookout_service_errors_total[10m])) > 5
          for: 20m
          labels: {severity: warning}
          annotations:
            summary: Requests to {{ $labels.service }} keep failing.
            description: Run "lookout doctor" to check its credentials and permissions.
        - alert: LookoutSlackDisconnected
          expr: max(lookout_slack_connected) == 0
          for: 10m
          labels: {severity: critical}
          annotations:
            summary: No replica is connected to Slack.
            description: Mentions go unanswered. Check SLACK_APP_TOKEN and the way out to Slack.
        - alert: LookoutBugIndexStale
          expr: max(lookout_bug_index_age_seconds) > 6 * 3600
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The bug index was last synced {{ $value | humanizeDuration }} ago.
            description: New bugs are not suggested. Run "lookout bugs sync" to see why.
        - alert: LookoutSignaturesBroken
          expr: max(lookout_signatures_broken) == 1
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: A change to the signatures does not load.
            description: The last good set is in use, but a restart would fail. Run "lookout signatures lint".
