import pytest

from replay import ReplayError, Rules

MESSAGE = {"id": 1, "method": "a/b", "params": {"id": 2, "x.y": 3, "all": [{"id": 4, "n": 5}]}}


@pytest.mark.parametrize(
    ("field", "params"),
    [
        ("params.id", {"x.y": 3, "all": [{"id": 4, "n": 5}]}),
        ("a/*:params.all.*.id", {"id": 2, "x.y": 3, "all": [{"n": 5}]}),
        ("a/b:params.all.0", {"id": 2, "x.y": 3, "all": []}),
        ("params.x\\.y", {"id": 2, "all": [{"id": 4, "n": 5}]}),
        ("**.id", {"x.y": 3, "all": [{"n": 5}]}),
        ("a:params.id", MESSAGE["params"]),
    ],
)
def test_a_field_names_its_values_and_never_the_envelope(field, params):
    assert Rules(ignore=[field]).comparable("a/b", MESSAGE) == {**MESSAGE, "params": params}


@pytest.mark.parametrize("field", ["", "processId", "initialize:", "params..a", "params.**"])
def test_a_bad_field_shows_the_form(field):
    with pytest.raises(ReplayError, match=r"write \[METHOD:\]PATH"):
        Rules(redact=[field])


def test_a_bad_variable_name():
    with pytest.raises(ReplayError, match="use capitals"):
        Rules(variables={"token": "x"})
