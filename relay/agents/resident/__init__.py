"""One relay per root that stays in memory, so that a short-lived process finds gopls warm.

`place`, `wire` and `client` belong to the quick client (`relay/cli/quick.py`), and import little.
"""
