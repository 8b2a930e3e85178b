"""`relay bench` with the real gopls and go."""

import json
import os
import shutil
import subprocess

import pytest

from relay import Oracle
from relay.bench import cases
from tests.bench.corpora import DEPOT, DEPOT_CASES
from tests.support.scenarios import RELAY, fingerprint, run_relay, write_files
from tools import toolchain


@pytest.fixture
def env():
    gopls = str(toolchain.find("gopls"))
    patient = {"GO_AI_NATIVE_SETTLE_TIMEOUT": "30"}
    return os.environ | patient | {"GO_AI_NATIVE_GOPLS": gopls, "GOPROXY": "off"}


@pytest.fixture
def depot(tmp_path):
    return shutil.copytree(DEPOT, tmp_path.resolve() / "my depöt")


@pytest.fixture
def bench(env, depot, tmp_path):
    """`bench(*args)`: the finished command and its report."""

    def run(*args):
        report = tmp_path / "out/report.json"
        done = run_relay(env, "bench", "--root", depot, "--report", report, *args)
        assert report.exists(), done.stderr
        return done, json.loads(report.read_bytes())

    return run


def test_what_confirm_makes_of_the_known_gaps(env, depot):
    chosen = [case for case in DEPOT_CASES if case.gap]
    entries = list(cases.run(chosen, depot, env, confirm=True))
    assert {e["name"]: e["detail"] for e in entries} == {case.name: "" for case in chosen}


def test_mutations_agree_and_any_of_them_can_be_judged_again(bench, depot):
    before = fingerprint(depot)
    done, report = bench("--mutate=14", "--seed=6", "--confirm")
    assert (done.returncode, report["failed"], report["complete"]) == (0, 0, True), done.stdout
    assert "mutations: 14 of 14" in done.stderr
    assert "confirm: 14 of 14 (100.00%) agree" in done.stdout
    matrix = report["summary"]["default"]["matrix"]
    assert matrix["error"]["error"] > 0 < matrix["clean"]["clean"]
    assert any("kept" in entry for entry in report["mutations"][:-1])
    _, again = bench("--mutate=14", "--seed=6", "--confirm", "--only=14")
    assert again["mutations"] == report["mutations"][-1:]
    assert fingerprint(depot) == before


def test_the_reference_corpus_and_report(bench, depot, tmp_path):
    unit = (depot / "unit/unit.go").read_text()
    texts = {"typo": unit.replace("return total", "return totl"), "api": unit.replace("Kilo", "K")}

    def case(name, source, **expect):
        return {"name": name, "file": "unit/unit.go", "content_from": source, "expect": expect}

    corpus = [
        case("on-disk", None, build_red=False),
        case("typo", "typo", build_red=True, oracle_message_contains=["undefined: totl"]),
        case("breaks-a-caller", "api", build_red=True, known_gap=True),
        case("expects-wrongly", "typo", build_red=False),
    ]
    write_files(tmp_path, texts | {"corpus.json": json.dumps(corpus)})
    done, report = bench("--corpus", tmp_path / "corpus.json")
    assert done.returncode == 1
    assert report.items() >= {"schema": 1, "harness": "go-ai-native-tcg bench", "failed": 1}.items()
    fields = ("name", "pass", "known_gap", "oracle_error", "build_red", "conform_rules")
    assert [[entry[field] for field in fields] for entry in report["cases"]] == [
        ["on-disk", True, False, False, False, []],
        ["typo", True, False, True, True, []],
        ["breaks-a-caller", True, True, False, True, []],
        ["expects-wrongly", False, False, True, True, []],
    ]
    assert list(map(type, report["cases"][0]["warm_ms"])) == [int] * 3
    assert "build_red is wrong" in report["cases"][3]["detail"]


def test_an_interrupted_run_keeps_what_it_judged(env, depot, tmp_path):
    report = tmp_path / "report.json"
    command = [*RELAY, "bench", f"--root={depot}", "--mutate=30", f"--report={report}"]
    (tmp_path / "temporary").mkdir()
    env["TMPDIR"] = str(tmp_path / "temporary")
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as process:
        assert "mutations: 3 of 30\n" in process.stderr
        process.terminate()
        assert process.wait() == 130
    saved = json.loads(report.read_bytes())
    assert not saved["complete"]
    assert 3 <= len(saved["mutations"]) < 30
    assert not list(tmp_path.glob("temporary/relay-bench-*"))


def test_a_module_that_does_not_build_is_refused(env, depot):
    write_files(depot, {"unit/broken.go": "package unit\n\nvar _ = absent\n"})
    done = run_relay(env, "bench", "--root", depot, "--mutate=1")
    assert done.returncode == 2
    assert "go build fails before any mutation (unit/broken.go:3: undefined: absent)" in done.stderr


def test_confirm_leaves_no_temporary_path_in_the_cache_of_vet(env, depot):
    text = "package unit\n\nfunc same(v int) { v = v }\n"
    params = {"file": "unit/same.go", "content": f"//go:build extra\n\n{text}"}
    with Oracle(depot, env) as oracle:
        for _ in range(2):
            result = oracle.call("validate", params)
            assert [(d["code"], d["line"]) for d in result["diagnostics"]] == [("assign", 5)]
    write_files(depot, {params["file"]: params["content"]})
    vet = ["go", "vet", "-tags=extra", "./unit"]
    said = subprocess.run(vet, cwd=depot, env=env, capture_output=True, text=True).stderr
    assert "unit/same.go:5:" in said
