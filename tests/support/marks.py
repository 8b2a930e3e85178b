"""What cannot be tested on Windows."""

import sys

import pytest


def posix_only(reason):
    return pytest.mark.skipif(sys.platform == "win32", reason=reason)


with_signals = posix_only("Windows has no signal that can be caught")
with_links = posix_only("Wine makes no symbolic links")
on_linux = posix_only("it is recorded where the usual build is Linux's")
with_resident = posix_only("it is recorded with a resident relay, which Windows lacks")
