"""Requests that are refused before gopls is asked, each with its cause and its fix."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from relay import Oracle, RelayError
from relay.base import schema
from tests.support.marks import with_links

CART = "cart/cart.go"


def refusal(agent, op, **params):
    with pytest.raises(RelayError) as caught:
        agent.call(op, params)
    assert caught.value.kind == "protocol"
    return caught.value.detail


def edits(old, new="x", **more):
    return {"edits": [{"old": old, "new": new, **more}]}


@pytest.mark.parametrize(
    ("params", "words"),
    [
        (edits("item.Cuont)"), "edits[0].old ('item.Cuont)') is not in cart/cart.go"),
        (edits("return money.Sum(item, subtotal)"), "the nearest is line 15"),
        (edits("nowhere", all=True), "is not in cart/cart.go"),
        (edits("subtotal"), "ambiguous in cart/cart.go: it is at lines 15, 18; add more"),
        (edits(""), "edits[0].old is empty"),
        (edits("t", "x" * (1 << 20), all=True), "over the limit of 32 MB"),
        (edits("Count int") | {"content": ""}, "exactly one of content, edits or delete"),
        ({"with": [{"file": "a.go"}]}, "exactly one of content, edits or delete for a.go"),
        ({"with": [{"file": f"./{CART}", "content": ""}]}, "named twice"),
        ({"with": [{"file": "a.go", "delete": True}]}, "a.go does not exist"),
        ({"file": "a.go"}, "for a new file, give its content"),
        ({"file": "cart", "content": ""}, "not a regular file"),
        ({"file": "a\0.go"}, "not a usable path"),
        ({"file": "a" * 5000 + ".go"}, "aaa"),
        ({"content": "\udcff"}, "not valid UTF-8"),
        ({"impact": "no"}, "params.impact must be boolean, but is a string"),
        ({"edits": [{"old": "a"}]}, "new"),
    ],
)
def test_a_change_that_cannot_be_made(offline_agent, params, words):
    assert words in refusal(offline_agent, "validate", **{"file": CART, **params})


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ({}, "give position"),
        ({"position": "0:0"}, "its lines run from 1 to 21"),
        ({"position": "22:0"}, "has no line 22"),
        ({"position": "3"}, "LINE:CHARACTER"),
        ({"position": {"line": 3, "character": -1}}, "params.position.character"),
        ({"position": "1:0", "at": "Total("}, "not both"),
        ({"at": "subtotal"}, "lines 15, 18; add more of the text before it"),
        ({"at": "nowhere"}, "at ('nowhere') is not in"),
        ({"file": "go.mod", "position": "1:0"}, "not a Go file"),
    ],
)
@pytest.mark.parametrize("op", ["complete", "type"])
def test_a_place_that_does_not_exist(offline_agent, op, params, words):
    assert words in refusal(offline_agent, op, **{"file": CART, **params})


def test_no_path_leaves_the_root(offline_agent, shop):
    secret = shop.parent / "secret.go"
    secret.write_text("package secret\n")
    (shop / "file.go").symlink_to(secret)
    (shop / "folder").symlink_to(shop.parent)
    (shop / "dangling.go").symlink_to(shop.parent / "missing.go")
    outside = ["../secret.go", "cart/../../secret.go", str(secret), f"{shop}2/a.go", "file.go"]
    for file in [*outside, "folder/secret.go", "folder/new/new.go", "dangling.go"]:
        part = {"file": file, "content": ""}
        for op, params in [
            ("validate", part),
            ("update", part),
            ("scope", {"file": file}),
            ("validate", {"file": CART, "with": [part]}),
        ]:
            assert "outside the root" in refusal(offline_agent, op, **params)


def test_a_file_that_is_no_source_is_refused_unread(offline_agent, shop):
    os.mkfifo(shop / "pipe.go")
    with (shop / "huge.go").open("wb") as huge:
        huge.truncate(33 << 20)
    assert "not a regular file" in refusal(offline_agent, "update", file="pipe.go", content="")
    assert "limit of 32 MB" in refusal(offline_agent, "validate", file="huge.go")


def test_a_root_that_is_no_folder(tmp_path):
    with pytest.raises(RelayError, match=r"workspace-unloadable.*--root"):
        Oracle(tmp_path / "missing", {}).start()


KEYS = st.sampled_from(
    [
        "file",
        "content",
        "edits",
        "with",
        "position",
        "at",
        "old",
        "new",
        "all",
        "delete",
        "line",
        "max",
    ]
)
LEAVES = st.booleans() | st.integers(-1, 2) | st.sampled_from(["", "a.go", "1:0", "1:0\n", 1.0])
VALUES = st.recursive(LEAVES, lambda v: st.lists(v, max_size=2) | st.dictionaries(KEYS, v))


@given(st.sampled_from(["validate", "complete"]), st.dictionaries(KEYS, VALUES, max_size=2))
def test_the_compiled_checks_accept_nothing_that_the_schema_refuses(op, params):
    params = {"file": "a.go", **params}
    valid = Draft202012Validator(schema.inlined("request", op)).is_valid(params)
    try:
        schema.checked_params(op, params)
    except RelayError as error:
        assert not valid or "pattern" in error.detail  # Python's `$` allows a final newline
    else:
        assert valid


def test_an_unknown_param_is_refused_only_where_no_change_is_left(offline_agent):
    with pytest.raises(RelayError, match=r"protocol: validate has no 'contents'.*write content"):
        offline_agent.call("validate", {"file": "cart/cart.go", "contents": "package cart\n"})
    params = {"file": "cart/_x.go", "content": "package cart\n", "trace": True}
    assert offline_agent.call("validate", params)["verdict"] == "unknown"


@with_links
def test_a_deletion_that_would_leave_a_dangling_link(offline_agent, shop):
    (shop / "stock/linked.go").symlink_to("../cart/sample.go")
    deleted = [{"file": "cart/sample.go", "delete": True}]
    with pytest.raises(RelayError, match=r"stock/linked\.go is a link to cart/sample\.go"):
        offline_agent.validate("cart/cart.go", others=deleted)

    (shop / "money/again.go").symlink_to("../stock/linked.go")
    (shop / "money/loop.go").symlink_to("loop.go")
    with pytest.raises(RelayError, match=r"money/again\.go is a link to stock/linked\.go"):
        offline_agent.validate("cart/cart.go", others=[{"file": "stock/linked.go", "delete": True}])
