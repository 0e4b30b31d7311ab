# Copy into .gitlab-ci.yml. The runner tagged jetbench needs jetbench, and a key for CI in its ~/.ssh.
# Make the baseline once, and commit it:
#   jetbench --host ci@nano run --freq max --strict --format json >baseline.jsonl
jetbench:
  tags: [jetbench]
  timeout: 1h
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  variables:
    BOARD: ci@nano
  script:
    - mkdir -p reports
    - jetbench --host "$BOARD" run --freq max --strict --state-dir reports --format junit >reports/run.xml
    - jetbench compare baseline.jsonl reports/runs --format junit >reports/compare.xml
  after_script:
    - jetbench report reports/runs -o reports/report.html
  artifacts:
    when: always
    paths: [reports]
    reports:
      junit: reports/*.xml
