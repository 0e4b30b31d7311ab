# Prometheus alert rules for jetbench's textfile. List this file under rule_files in prometheus.yml.
# Most watch only boot and timer runs: a person sees their own run's verdict, and may fail one on purpose.
groups:
  - name: jetbench
    rules:
      - alert: JetbenchWrongAnswer
        expr: jetbench_case_info{status="wrong"}
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.board }} gave a wrong answer in {{ $labels.case }}"

      - alert: JetbenchRunFailed
        expr: jetbench_run_verdict{verdict="fail", trigger=~"boot|timer"} == 1
        labels: {severity: critical}
        annotations:
          summary: "The {{ $labels.trigger }} {{ $labels.task }} of {{ $labels.board }} failed"

      - alert: JetbenchNoVerdict
        expr: jetbench_run_verdict{verdict="incomplete", trigger=~"boot|timer"} == 1
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.trigger }} {{ $labels.task }} of {{ $labels.board }} could not be completed"

      - alert: JetbenchThrottled
        expr: count without (bench, case, status) (jetbench_case_info{clock_verdict="throttled", trigger=~"boot|timer"})
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.board }} did not hold its clock in {{ $value }} of its cases"

      - alert: JetbenchHot
        expr: max without (bench, case) (jetbench_case_temperature_celsius{trigger=~"boot|timer"}) > 85
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.board }} reached {{ $value }} °C"

      # Two nights running, so that one bad night passes. This is a plain threshold, not a test against noise.
      - alert: JetbenchSlower
        expr: >-
          jetbench_case_work_per_second{trigger="timer"}
          / quantile_over_time(0.5, jetbench_case_work_per_second{trigger="timer"}[14d]) < 0.95
        for: 26h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.case }} on {{ $labels.board }} is at {{ $value | humanizePercentage }} of its usual rate"

      # A run that could not start leaves no log, so it shows only here.
      - alert: JetbenchNightlyMissing
        expr: time() - jetbench_run_timestamp_seconds{trigger="timer"} > 30 * 3600
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.board }} has had no nightly {{ $labels.task }} for {{ $value | humanizeDuration }}"

      - alert: JetbenchBoardSilent
        expr: >-
          count by (board, board_id, virtual) (last_over_time(jetbench_run_timestamp_seconds[7d]))
          unless count by (board, board_id, virtual) (jetbench_run_timestamp_seconds)
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.board }} has stopped reporting: it is down, or node_exporter can't read its file"
