"""What Go code is: source text, modules, the workspace and its account of the build, and `go`."""
