"""The bridge to gopls: one child process, its overlays, and its two diagnostics channels."""
