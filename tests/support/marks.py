"""What cannot be tested on Windows."""

import sys

import pytest


def posix_only(reason):
    return pytest.mark.skipif(sys.platform == "win32", reason=reason)


with_signals = posix_only("Windows has no signal that can be caught")
with_resident = posix_only("it is recorded with a resident relay, which Windows lacks")
