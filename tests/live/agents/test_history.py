"""`relay bench --history` on a small repository whose commits are known."""

import json
import subprocess

from tests.agents.user import CART, CHECKOUT, RENAME
from tests.support.scenarios import fingerprint, write_files


def test_commits_are_replayed_in_a_copy(user, tmp_path):
    def commit(*edits):
        for file, old, new in edits:
            write_files(user.root, {file: user.read(file).replace(old, new)})
        git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
        for args in (["init", "-q"], ["add", "."], ["commit", "-q", "--no-gpg-sign", "-m", "Edit"]):
            subprocess.run([*git, *args], cwd=user.root, check=True)

    assert "needs a git checkout" in user.run("bench", "--history", "1").stderr
    commit()
    commit((CART, *RENAME), (CHECKOUT, "cart.Total", "cart.Sum"))
    commit(
        (CART, "item.Count", "item.size()"),
        ("cart/sample.go", "var first", "func (Item) size() int { return 1 }\n\nvar first"),
    )
    commit((CART, "item.Price", "item.Cost"))
    before, report = fingerprint(user.root), tmp_path / "report.json"
    done = user.run("bench", "--history", "9", "--report", report)
    totals = json.loads(report.read_text())["totals"]
    assert totals.pop("refused") >= 1
    whole = {"commits": 3, "good": 2, "hunks": 4, "drew_callers": 1, "drew_more": 1, "blocked": 0}
    spoilt = {"left_out": 2, "missed": 0, "wrongly_blocked": 0, "seeded": 4, "told": 4}
    spoilt |= {"stop_faults": 8, "stopped": 8}
    assert totals == whole | spoilt
    assert done.returncode == 1 and "4 of 4 seeded errors" in done.stdout
    assert fingerprint(user.root) == before
