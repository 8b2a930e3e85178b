"""Shortcuts that would be wrong because of what a dependency does."""

from tests.support.scenarios import places, write_files

GO_MOD = "module ex.test/m\n\ngo 1.24\n\nrequire ex.test/dep v1.0.0\n"
LISTED = "# ex.test/dep v1.0.0\n## explicit; go 1.24\nex.test/dep\n"
FILES = {"go.mod": GO_MOD, "vendor/modules.txt": LISTED}


def test_a_type_that_flows_through_a_dependency(agent_at, tmp_path):
    files = {
        "a/a.go": "package a\n\ntype T struct{ N int }\n",
        "vendor/ex.test/dep/d.go": 'package dep\n\nimport "ex.test/m/a"\n\nvar V a.T\n',
        "c/c.go": 'package c\n\nimport "ex.test/dep"\n\nvar _ int = dep.V.N\n',
    }
    write_files(root := tmp_path / "m", FILES | files)
    agent = agent_at(root)
    assert agent.validate(".")["verdict"] == "pass"
    assert places(agent.validate("a/a.go", "N int", "N string")) == ["c/c.go:5"]


def test_a_tag_that_a_dependency_knows_too(agent_at, tmp_path):
    files = {
        "vendor/ex.test/dep/d.go": "//go:build !e2e\n\npackage dep\n\nvar Usual int\n",
        "vendor/ex.test/dep/e.go": "//go:build e2e\n\npackage dep\n\nvar Tagged int\n",
        "c/doc.go": "package c\n",
        "c/c.go": '//go:build e2e\n\npackage c\n\nimport "ex.test/dep"\n\nvar _ = dep.Tagged\n',
    }
    write_files(root := tmp_path / "m", FILES | files)
    agent = agent_at(root)
    assert agent.validate("c/c.go", "var _", "var N")["verdict"] == "pass"
    assert places(agent.validate("c/c.go", "Tagged", "Usual")) == ["7"]
