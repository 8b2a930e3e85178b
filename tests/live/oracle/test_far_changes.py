"""gopls checks a file as soon as it is opened, and may file the result under a key that lacks what
is far below. Whether it gets that far is a race, so these tests look at what it is told."""

import itertools
import json
import re

import pytest

import relay
from relay.agents.recording import recorded
from tests.support.scenarios import write_files

INT, STRING = (f"package z\n\nvar V {kind}\n" for kind in ("int", "string"))


@pytest.fixture
def chain(tmp_path):
    files = {"go.mod": "module m\n\ngo 1.24\n", "z/x.go": INT, "d/y.go": "package d\n"}
    for below, name in itertools.pairwise("zbcd"):
        files[f"{name}/x.go"] = f'package {name}\n\nimport "m/{below}"\n\nvar V = {below}.V\n'
    write_files(root := tmp_path.resolve() / "m", files)
    return root


@pytest.fixture
def told(relay_env, chain, tmp_path):
    """`told(story)`: each opening, change and closing of a file that gopls hears of."""

    def run(story):
        transcript = tmp_path / "session.jsonl"
        given = relay_env(chain, GO_AI_NATIVE_RECORD=str(transcript))
        with recorded(given) as env, relay.Oracle(chain, env) as oracle:
            story(lambda file, text: oracle.call("validate", {"file": file, "content": text}))
        found = (
            re.search(r'textDocument/did(\w+).*?/(\w/\w\.go)"', line)
            for line in transcript.read_text().splitlines()
        )
        return [(m[1], m[2], json.loads(m.string)["message"]["params"]) for m in found if m]

    return run


def test_gopls_hears_of_overlays_from_the_bottom_up(told):
    def story(validate):
        validate("z/x.go", STRING)
        validate("d/y.go", "package d\n\nvar _ int = V\n")

    news = [each[:2] for each in told(story)]
    assert news.index(("Open", "z/x.go")) < news.index(("Open", "d/x.go"))
    assert news.index(("Close", "z/x.go")) < news.index(("Open", "d/y.go"))


def test_a_comment_is_not_used_again_after_a_change_on_disk(told, chain):
    def story(validate):
        validate("d/y.go", "package d\n")
        for number, text in enumerate([STRING, INT, STRING]):
            write_files(chain, {"z/x.go": text})
            validate("d/y.go", f"package d\n\nconst C = {number}\n")

    opening, _, change = (params for _, file, params in told(story) if file == "d/x.go")
    assert change["contentChanges"][0]["text"] not in opening["textDocument"]["text"]
