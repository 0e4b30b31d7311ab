# Copy to .github/workflows/jetbench.yml. The runner needs jetbench, and a key for CI in its ~/.ssh.
# Make the baseline once, and commit it:
#   jetbench --host ci@nano run --freq max --strict --format json >baseline.jsonl
# For several boards, give one --host for each, there and below.
name: jetbench

# Not pull_request: a fork's code must not reach a runner that holds the key.
on:
  push:
    branches: [main]
  schedule:
    - cron: "0 2 * * *"
  workflow_dispatch:

permissions:
  contents: read
  checks: write

env:
  BOARD: ci@nano

jobs:
  board:
    runs-on: self-hosted
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - name: Measure
        run: |
          mkdir -p reports
          jetbench --host "$BOARD" run --freq max --strict --state-dir reports --format junit >reports/run.xml
      - name: Compare with the baseline
        run: |
          jetbench compare baseline.jsonl reports/runs --format junit >reports/compare.xml
      - name: Write the run up
        if: ${{ !cancelled() }}
        run: |
          jetbench show reports/runs --format markdown >>"$GITHUB_STEP_SUMMARY"
          jetbench report reports/runs -o reports/report.html
      - uses: mikepenz/action-junit-report@v5
        if: ${{ !cancelled() }}
        with:
          report_paths: reports/*.xml
          require_tests: true
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: jetbench
          path: reports
