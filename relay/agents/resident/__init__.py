"""One relay per root that stays in memory, so that a short-lived process finds gopls warm.

`place`, `wire` and `client` are on the quick path: they import only what Python has loaded by the
time it runs a script, and `_socket`.
"""
