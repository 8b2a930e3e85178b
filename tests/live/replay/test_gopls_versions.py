"""What `replay verify` finds at each gopls. Recordings are repeatable."""

import re
from pathlib import Path

import pytest

import replay
from tests.replay import stories
from tools import toolchain

# The version, and two long lists that differ in every version.
IGNORED = [
    "initialize:result.serverInfo",
    "initialize:result.capabilities.semanticTokensProvider",
    "initialize:result.capabilities.executeCommandProvider",
]


@pytest.mark.parametrize("version", toolchain.GOPLS_VERSIONS)
def test_what_verify_finds(version, tmp_path):
    root = stories.make_module(tmp_path)
    rules = replay.Rules(ignore=IGNORED)
    gopls = [toolchain.find("gopls", version)]
    found = replay.verify_transcript(stories.sample("tour"), gopls, root=root, rules=rules)
    printed = re.sub(r"(?m)^(---|\+\+\+) .*\n", "", "\n\n".join(found) or "no differences")
    lines = [line.rstrip() for line in printed.splitlines()]
    expected = Path(__file__).with_name("verified") / f"{version}.txt"
    assert lines == expected.read_text(encoding="utf-8").splitlines()


@pytest.mark.parametrize("story", [stories.break_and_fix, stories.tour])
def test_recordings_in_two_places_agree(story, tmp_path):
    paths = []
    for name in ("here", "over thére"):
        root, path = stories.make_module(tmp_path / name), tmp_path / f"{len(paths)}.jsonl"
        shim = replay.write_shim(tmp_path / "gopls", path, record=[toolchain.find("gopls")])
        with stories.Editor([shim.path], root) as editor:
            story(editor)
        paths.append(path)
        assert {finding.rule for finding in replay.check_transcript(path)} <= {"shape"}
    assert replay.diff_transcripts(*paths) == []
