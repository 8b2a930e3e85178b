"""What takes the real go: its library's source, a fetched module, and the compiler's word."""

import json
import subprocess
import zipfile
from pathlib import Path

from relay.names.catalog import standard
from tests.support.scenarios import run_relay, write_files
from tools import standard_names


def test_the_table_has_this_go_s_standard_library():
    assert standard() == standard_names.names(), "run: python -m tools.standard_names"


def test_the_standard_library_by_name(agent):
    found = agent.call("type", {"name": "net/http.Client.Do"})
    assert found["display"] == "func (c *Client) Do(req *Request) (*Response, error)"
    assert (
        Path(found["file"]).read_text("utf-8").split("\n")[found["line"] - 1][:-2]
        == found["display"]
    )
    for path in ("net/http", "os", "slices", "time"):
        entries = agent.call("complete", {"name": path, "max": 1000})["entries"]
        assert {entry["name"] for entry in entries} == standard()[path]
    result = agent.validate("stock/stock.go", 'New("sold out")', 'Errorf("%s", errors.New("out"))')
    assert result["diagnostics"][0]["fix"].startswith(
        'write `fmt.Errorf`, of type func(format string, a ...any) (err error), with import "fmt"'
    )


def test_a_package_of_a_dependency_that_nothing_imports(agent_at, tmp_path):
    proxy, root = tmp_path / "proxy/ex.test/dep/@v", tmp_path / "m"
    module = "module ex.test/dep\n"
    source = {
        "go.mod": module,
        "deep/yaml/y.go": "package yaml\n\n// Load loads.\nfunc Load() {}\n",
    }
    write_files(tmp_path / "zip/ex.test/dep@v1.0.0", source)
    write_files(proxy, {"v1.0.0.mod": module, "v1.0.0.info": '{"Version": "v1.0.0"}'})
    files = [f"ex.test/dep@v1.0.0/{name}" for name in source]
    with zipfile.ZipFile(proxy / "v1.0.0.zip", "w") as archive:
        for file in files:
            archive.write(tmp_path / "zip" / file, file)
    write_files(root, {"go.mod": "module m\n\ngo 1.24\n", "a.go": "package m\n"})
    cache = {"GOMODCACHE": str(tmp_path / "cache"), "GOFLAGS": "-modcacherw", "GOSUMDB": "off"}
    agent = agent_at(root, **cache)
    env = agent.env | {"GOPROXY": (tmp_path / "proxy").as_uri()}
    subprocess.run(["go", "get", "ex.test/dep/deep/yaml@v1.0.0"], cwd=root, env=env, check=True)
    assert agent.call("type", {"name": "yaml.Load"})["documentation"] == "Load loads."
    result = agent.validate("a.go", content="package m\n\nvar _ = yaml.Load\n")
    assert result["diagnostics"][0]["fix"] == 'add import "ex.test/dep/deep/yaml" (tried)'
    result = agent.validate("a.go", content='package m\n\nimport _ "ex.test/dep/yaml"\n')
    assert result["diagnostics"][0]["fix"] == 'write "ex.test/dep/deep/yaml" (tried)'


def test_the_bench(relay_env, shop, tmp_path):
    report = tmp_path / "report.json"
    done = run_relay(relay_env(shop), "bench", "--names", 14, "--report", report, cwd=shop)
    assert done.returncode == 0, done.stderr
    found = json.loads(report.read_bytes())
    names = found["totals"]["all names"]
    assert len(found["mistakes"]) == 14 and names["first"] >= 0.8 * names["asked"]
    assert names["tried"] and not names["refused"]
    assert found["sizes"] and all(0 < size["ours"] < size["theirs"] for size in found["sizes"])
