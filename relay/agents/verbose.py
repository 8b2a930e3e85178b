"""The one switch that shows why an answer was slow or `unknown`."""

import contextlib
import logging
import threading
from collections.abc import Callable, Iterator, Mapping

from relay.agents.switches import is_on
from relay.base.logs import log

SWITCH = "GO_AI_NATIVE_VERBOSE"


class _Listener(logging.Handler):
    def __init__(self, say: Callable[[str], object]) -> None:
        super().__init__()
        self._say = say
        self.setFormatter(logging.Formatter("relay %(asctime)s.%(msecs)03d %(message)s", "%X"))

    def emit(self, record: logging.LogRecord) -> None:
        self._say(self.format(record))


@contextlib.contextmanager
def shown(
    env: Mapping[str, str], say: Callable[[str], object], *, this_thread: bool = False
) -> Iterator[None]:
    """Where the switch is on, pass each step that the relay takes in this block to `say`."""
    listener, thread = _Listener(say), threading.get_ident()
    listener.addFilter(lambda record: not this_thread or record.thread == thread)
    if is_on(env, SWITCH, False):
        log.setLevel(logging.DEBUG)
        log.addHandler(listener)
    try:
        yield
    finally:
        log.removeHandler(listener)
