# pre-commit passes no file names: each hook finds its own files, deleted ones too.
- id: relay-floor-fast
  name: relay floor --fast
  description: gofmt, vet, the discipline, the spec markers and the API pin, on what changed.
  entry: relay floor --fast --quiet
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
- id: relay-floor
  name: relay floor
  description: The whole floor, tests and staticcheck included.
  entry: relay floor --quiet
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-push, manual]
