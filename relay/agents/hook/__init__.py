"""The hook: from a host's event to an answer, and from that to the host's reply.

`events`, `marks` and `replies` are on the quick path, so they import next to nothing.
"""
