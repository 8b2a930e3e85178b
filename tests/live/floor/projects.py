"""What the floor's live tests share: a small module, and ways to change it and read a report."""

import subprocess

FEE, FEE_TEST, TELLER = "fee/fee.go", "fee/fee_test.go", "teller/teller.go"
BANK = {
    "go.mod": "module bank\n\ngo 1.24\n",
    FEE: """// Package fee prices transfers.
package fee

// Of returns the fee, which is a tenth of the amount.
func Of(amount int) int {
	return amount / 10
}
""",
    FEE_TEST: """package fee

import "testing"

func TestOf(t *testing.T) {
	if got := Of(100); got != 10 {
		t.Errorf("got %d", got)
	}
}
""",
    TELLER: """// Package teller charges customers.
package teller

import "bank/fee"

// Charge returns the amount with its fee.
func Charge(amount int) int {
	return amount + fee.Of(amount)
}
""",
}
BUG = (FEE, "amount / 10", "amount / 20")
HARMLESS = (FEE, "return amount / 10", "const share = 10\n\treturn amount / share")


def edit(root, file, old, new):
    text = (root / file).read_text()
    assert old in text
    (root / file).write_text(text.replace(old, new, 1))


def append(root, file, text):
    with (root / file).open("a") as out:
        out.write(f"\n{text}\n")


def git(root, *args):
    who = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *who, *args], cwd=root, check=True)


def commit(root):
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "start", "--no-gpg-sign"]):
        git(root, *command)


def trouble(steps):
    """Each step that did not pass, with its places, or else its errors."""
    return {
        name: " ".join(f"{v['file']}:{v['line']}" for v in step["violations"]) or step["errors"]
        for name, step in steps.items()
        if step["status"] in ("fail", "unknown")
    }


def rules(steps):
    """The rules that were broken, once every step is seen to have run."""
    assert not [error for step in steps.values() for error in step["errors"]]
    return {found["rule"] for step in steps.values() for found in step["violations"]}
