"""The discipline in the relay's answers, on the example project."""

import pytest

LEDGER = "internal/cells/memoryledger/ledger.go"
BOOKING = "internal/booking/booking.go"


@pytest.fixture
def agent(agent_at, parcels):
    return agent_at(parcels)


def with_time(agent, call):
    text = agent.read(LEDGER).replace('"sync"', '"sync"\n\ttm "time"')
    return text.replace("l.clock.Now()", call)


def test_code_that_builds_but_does_not_belong_in_the_cell_fails(agent):
    result = agent.validate(LEDGER, content=with_time(agent, "tm.Now()"))
    assert (result["verdict"], result["diagnostics"], result["degraded"]) == ("fail", [], False)
    (finding,) = result["conform_findings"]
    assert (finding["rule"], finding["line"]) == ("go-unsafe-in-domain", 39)
    assert finding["introduced"] and not finding["baselined"]
    assert result["advice"] == [
        "go-unsafe-in-domain: use l.clock.Now in place of time.Now: the seams.Clock seam "
        "(internal/seams/seams.go:7) is injected here (GUIDE-AI-NATIVE-GO §2)"
    ]
    assert {"fact": "import", "to_path": "time", "line": 6} in result["facts"]
    assert [m["symbol"] for m in result["markers"]] == ["MemoryLedger", "New", "Record"]
    assert agent.validate(LEDGER)["verdict"] == "pass"


def test_a_wrong_type_at_a_seam_is_told_its_constructor(agent):
    result = agent.validate(BOOKING, "Record(id,", "Record(label,")
    assert result["verdict"] == "fail"
    assert result["advice"] == [
        "IncompatibleAssign: make the seams.ParcelID with seams.ParseParcelID(string) "
        "(ParcelID, error) (internal/seams/parcel.go:35) (GUIDE-AI-NATIVE-GO §4)"
    ]


def test_scope_gives_the_cell_its_seams_and_its_imports(agent):
    result = agent.ask("scope", LEDGER)
    assert (result["cell"], result["seam_file"]) == ("memoryledger", "internal/seams")
    assert [brand["name"] for brand in result["branded"]] == [
        "Code",
        "ParcelID",
        "Cents",
        "Service",
    ]
    module = "example.com/parcels/internal"
    assert result["imports"] == {
        "allowed": [f"{module}/booking", f"{module}/seams"],
        "banned": [f"{module}/cells/flatpricer", f"{module}/cells/weightpricer"],
    }


def test_complete_puts_the_injected_clock_first_and_the_ambient_one_last(agent):
    content = with_time(agent, "tm.N")
    entries = agent.ask("complete", LEDGER, content=content, at="At: tm.N", prefix="N")["entries"]
    first, *middle, last = entries
    assert (first["name"], first["replaces"], first["unsafe"]) == ("l.clock.Now", "time.Now", False)
    assert (last["name"], last["unsafe"]) == ("Now", True) and "l.clock.Now" in last["reason"]
    assert middle and not any(entry["unsafe"] for entry in middle)


def test_an_assertion_lost_from_any_file_of_a_cell_fails(agent):
    first = "internal/cells/memoryledger/doc.go"
    agent.write(first, "package memoryledger\n")
    result = agent.validate(LEDGER, "var _ seams.Ledger = (*MemoryLedger)(nil)", "")
    assert result["verdict"] == "fail"
    assert [(d["file"], d["code"]) for d in result["elsewhere"]] == [
        (first, "go-conformance-assertion")
    ]
    deleted = agent.validate(BOOKING, others=[{"file": LEDGER, "delete": True}])
    assert "go-conformance-assertion" in [d["code"] for d in deleted["elsewhere"]]


def test_scope_allows_no_import_that_would_close_a_cycle(agent):
    result = agent.ask("scope", "internal/seams/seams.go")["imports"]
    booking = "example.com/parcels/internal/booking"
    assert booking in result["banned"] and booking not in result["allowed"]
