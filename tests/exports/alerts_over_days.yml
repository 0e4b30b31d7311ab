# For `promtool test rules`: the alerts that need days of history, or heat. The figures are made up.
rule_files: [../../monitoring/alerts.yml]
evaluation_interval: 30m
tests:
  - interval: 5m
    input_series:
      # Five good nights. Then one board stays 10% slower, and the other recovers after a night.
      - series: jetbench_case_work_per_second{board="slow", trigger="timer"}
        values: 100x1440 90x600
      - series: jetbench_case_work_per_second{board="recovered", trigger="timer"}
        values: 100x1440 90x288 100x312
      - series: jetbench_run_timestamp_seconds{board="gone"}
        values: 0x1440
      - series: jetbench_run_timestamp_seconds{board="slow"}
        values: 0x2040
      - series: jetbench_case_temperature_celsius{board="hot", trigger="boot"}
        values: 86x2040
    promql_expr_test:
      - expr: count by (alertname, board) (count_over_time(ALERTS{alertstate="firing"}[7d]))
        eval_time: 7d
        exp_samples:
          - {labels: '{alertname="JetbenchSlower", board="slow"}', value: 1}
          - {labels: '{alertname="JetbenchBoardSilent", board="gone"}', value: 1}
          - {labels: '{alertname="JetbenchHot", board="hot"}', value: 1}
