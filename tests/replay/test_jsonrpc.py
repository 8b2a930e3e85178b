"""The one JSON-RPC client. The relay's and the extractor's fault tests cover the rest of it."""

import os
import sys

import pytest

from relay import RelayError
from relay.base.budget import Budget
from relay.gopls.connection import Connection

DIES = """
import sys
dump = ["goroutine 7 [select]:"] * int(sys.argv[2])
print("starting", sys.argv[1], *dump, sep="\\n", file=sys.stderr)
sys.exit(2)
"""


@pytest.mark.parametrize("goroutines", [1, 20_000])
@pytest.mark.parametrize("cause", ["panic: nil map", "fatal error: concurrent map writes"])
def test_a_crash_report_holds_the_cause_once_however_long_the_dump(tmp_path, cause, goroutines):
    command = [sys.executable, "-c", DIES, cause, str(goroutines)]
    connection = Connection(command, tmp_path, os.environ, print)
    with pytest.raises(RelayError) as crash:
        connection.wait(connection.request("initialize"), Budget.start("patience", 60))
    report = crash.value.detail
    assert "status 2" in report and report.endswith("goroutine 7 [select]:")
    assert report.count(cause) == 1 and len(report) < 2500
