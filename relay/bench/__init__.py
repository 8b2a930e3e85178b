"""`relay bench`: the relay's answers, set against `go build` and `go vet` on the same edits."""
