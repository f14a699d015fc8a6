# promtool test rules runwatch.test.yml
rule_files: [runwatch.rules.yml]
tests:
  - name: a healthy job with a fresh file raises nothing
    interval: 5m
    input_series:
      - { series: 'runwatch_job_healthy{instance="a",job_name="orders"}', values: 1x24 }
      - { series: 'runwatch_job_state{instance="a",job_name="orders",state="ok"}', values: 1x24 }
      - { series: 'runwatch_status_timestamp_seconds{instance="a",job_name="orders"}', values: 0+300x24 }
      # An every-minute job's deadline passes between two writes of the file.
      - { series: 'runwatch_next_deadline_timestamp_seconds{instance="a",job_name="orders"}', values: 90+300x24 }
    promql_expr_test:
      - { expr: "max_over_time(count(ALERTS)[2h:1m])", eval_time: 119m, exp_samples: [] }

  - name: a job that never ran raises one alert, which names its state
    interval: 1m
    input_series:
      - { series: 'runwatch_job_healthy{instance="a",job_name="inbox"}', values: 0+0x30 }
      - { series: 'runwatch_job_state{instance="a",job_name="inbox",state="never-ran"}', values: 1x30 }
      - { series: 'runwatch_next_deadline_timestamp_seconds{instance="a",job_name="inbox"}', values: 0+0x30 }
      - { series: 'runwatch_job_healthy{instance="b",job_name="inbox"}', values: 1x30 }
      - { series: 'runwatch_job_state{instance="b",job_name="inbox",state="ok"}', values: 1x30 }
    alert_rule_test:
      - { alertname: RunwatchJobOverdue, eval_time: 30m }
      - alertname: RunwatchJobUnhealthy
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: critical, instance: a, job_name: inbox, state: never-ran }
            exp_annotations:
              summary: "inbox on a: never-ran"
              description: "`runwatch status` on that machine gives the reason and the next step."

  - name: a dead scheduler leaves a healthy file behind
    interval: 1m
    input_series:
      - { series: 'runwatch_job_healthy{instance="a",job_name="orders"}', values: 1x60 }
      - { series: 'runwatch_status_timestamp_seconds{instance="a",job_name="orders"}', values: 0+0x60 }
      - { series: 'runwatch_next_deadline_timestamp_seconds{instance="a",job_name="orders"}', values: 1800x60 }
    alert_rule_test:
      - { alertname: RunwatchMetricsStale, eval_time: 15m }
      - alertname: RunwatchMetricsStale
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations:
              summary: "runwatch's metrics on a are over 15 minutes old"
              description: "The scheduler has stopped, or `runwatch metrics` fails."
      - { alertname: RunwatchJobOverdue, eval_time: 40m }
      - alertname: RunwatchJobOverdue
        eval_time: 41m
        exp_alerts:
          - exp_labels: { severity: critical, instance: a, job_name: orders }
            exp_annotations: { summary: "orders on a: no word of the run that was due" }

  - name: one machine goes, then the last
    interval: 1m
    input_series:
      - { series: 'runwatch_job_healthy{instance="a",job_name="orders"}', values: 1x5 stale }
      - { series: 'runwatch_job_healthy{instance="b",job_name="orders"}', values: 1x30 stale }
    alert_rule_test:
      - { alertname: RunwatchMetricsGone, eval_time: 10m }
      - alertname: RunwatchMetricsGone
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations: { summary: "a has stopped giving runwatch's metrics" }
      - { alertname: RunwatchMetricsAbsent, eval_time: 30m }
      - alertname: RunwatchMetricsAbsent
        eval_time: 45m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: "No machine gives runwatch's metrics" }

  - name: a mistake in the config file
    interval: 1m
    input_series:
      - { series: 'runwatch_config_mistakes{instance="a"}', values: 1x5 }
    alert_rule_test:
      - alertname: RunwatchConfigMistake
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations: { summary: "runwatch's config file on a has a mistake" }
