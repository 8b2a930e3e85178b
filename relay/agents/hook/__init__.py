"""The pre-write hook: from a host's event to a query, and from the answer to the host's reply.

`events`, `roots` and `replies` are on the quick path, so they import next to nothing.
"""
