# Alerts for every job at once. They expect `runwatch metrics -o` at least every five minutes.
groups:
  - name: runwatch
    rules:
      - alert: RunwatchJobUnhealthy
        expr: runwatch_job_state unless ignoring (state) runwatch_job_healthy == 1
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.job_name }} on {{ $labels.instance }}: {{ $labels.state }}"
          description: "`runwatch status` on that machine gives the reason and the next step."

      # A fresh file moves the deadline on or calls the job unhealthy, so this fires when a dead
      # scheduler has stopped both the job and the file. The ten minutes allow for the file's age.
      - alert: RunwatchJobOverdue
        expr: time() - runwatch_next_deadline_timestamp_seconds > 600 and runwatch_job_healthy == 1
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.job_name }} on {{ $labels.instance }}: no word of the run that was due"

      - alert: RunwatchMetricsStale
        expr: time() - min without (job_name) (runwatch_status_timestamp_seconds) > 900
        labels:
          severity: warning
        annotations:
          summary: "runwatch's metrics on {{ $labels.instance }} are over 15 minutes old"
          description: "The scheduler has stopped, or `runwatch metrics` fails."

      - alert: RunwatchMetricsGone
        expr: >
          group without (job_name) (last_over_time(runwatch_job_healthy[1d]))
          unless group without (job_name) (runwatch_job_healthy)
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has stopped giving runwatch's metrics"

      - alert: RunwatchMetricsAbsent
        expr: absent(runwatch_job_healthy)
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "No machine gives runwatch's metrics"

      - alert: RunwatchConfigMistake
        expr: runwatch_config_mistakes > 0
        labels:
          severity: warning
        annotations:
          summary: "runwatch's config file on {{ $labels.instance }} has a mistake"
