"""Seeded Go modules and edits of them, for holding a warm relay's verdicts against go.

| file | job |
|---|---|
| `model.py` | what a module is made of |
| `motifs.txt`, `chains.txt` | the Go that modules are made from, and how each piece can be edited |
| `generator.py` | puts a module together from those |
| `spelling.py` | writes it as text, plainly or oddly |
| `edits.py` | changes it |
| `referee.py` | asks go whether it builds |
| `client.py` | asks the relay, as a black box |
| `runner.py`, `tally.py` | play a module's edits, and count the outcomes |
"""
