"""Reads JUnit XML on stdin with junitparser, checks its totals, and prints each test as a line of JSON."""

import json
import sys

from junitparser import JUnitXml  # type: ignore[import-not-found]

document = JUnitXml.fromstring(sys.stdin.buffer.read())
stated = [(part.tests, part.failures, part.errors) for part in [document, *document]]
document.update_statistics()
counted = [(part.tests, part.failures, part.errors) for part in [document, *document]]
if stated != counted:
    sys.exit(f"the document states {stated} tests, failures and errors, and has {counted}")

for suite in document:
    properties = {entry.name: entry.value for entry in suite.properties()}
    for test in suite:
        result = type(test.result[0]).__name__.lower() if test.result else "pass"
        message = test.result[0].message if test.result else test.system_out
        fields = {"suite": suite.name, "name": test.name, "result": result, "message": message}
        print(json.dumps({**fields, "properties": properties}))
