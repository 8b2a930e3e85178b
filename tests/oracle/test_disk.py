"""Whatever was done on disk before a request is seen by that request."""

import os
import shutil

import pytest

from relay import RelayError
from tests.support.scenarios import on_both_channels, places

CART = "cart/cart.go"
CHECKOUT = "checkout/checkout.go"


@pytest.fixture(params=["events", "stat"])
def agent(request, agent_at, shop):
    agent = agent_at(shop, GO_AI_NATIVE_WATCH=request.param)
    assert agent.validate(CHECKOUT)["verdict"] == "pass"
    return agent


@on_both_channels
def test_a_write_to_a_dependency(agent):
    good = agent.read(CART)
    agent.write(CART, good.replace("Total", "Tutal"))
    assert places(agent.validate(CHECKOUT)) == ["17"]
    agent.write(CART, good)
    assert agent.validate(CHECKOUT)["verdict"] == "pass"


def test_a_write_to_the_file_that_gopls_holds_open(agent):
    agent.write(CHECKOUT, agent.read(CHECKOUT).replace("Total", "Tutal"))
    assert places(agent.validate(CHECKOUT)) == ["17"]


def test_validate_then_write_then_validate_as_an_agent_does(agent):
    for file, old, new in [(CART, "item.Price *", "2 *"), (CHECKOUT, "return 0,", "return -1,")]:
        assert agent.validate(file, old, new)["verdict"] == "pass"
        agent.write(file, agent.read(file).replace(old, new))
    assert agent.validate(CART, "Total(items", "Sum(items")["verdict"] == "fail"
    agent.write(CART, agent.read(CART).replace("Total(items", "Sum(items"))
    assert places(agent.validate(CHECKOUT, "return -1,", "return 0,")) == ["17"]


def test_delete_and_rename_of_files(agent):
    (agent.root / CART).rename(agent.root / "cart/basket.go")
    assert agent.validate(CHECKOUT)["verdict"] == "pass"
    (agent.root / "cart/basket.go").unlink()
    assert agent.validate(CHECKOUT)["verdict"] == "fail"


def test_rename_of_a_folder(agent):
    (agent.root / "stock").rename(agent.root / "shelves")
    assert places(agent.validate(CHECKOUT)) == ["7"]
    shutil.copytree(agent.root / "shelves", agent.root / "stock")
    assert agent.validate(CHECKOUT)["verdict"] == "pass"


def test_a_change_of_go_mod(agent):
    text = agent.read(CHECKOUT).replace(
        "return cart.Total", "for range 3 {\n\t}\n\treturn cart.Total"
    )
    assert agent.validate(CHECKOUT, content=text)["verdict"] == "pass"
    agent.write("go.mod", agent.read("go.mod").replace("1.24", "1.21"))
    assert places(agent.validate(CHECKOUT, content=text)) == ["17"]
    (agent.root / "go.mod").unlink()
    with pytest.raises(RelayError, match=r"no go\.mod"):
        agent.validate(CHECKOUT)


def test_a_write_that_puts_the_old_time_back(agent_at, shop):
    os.utime(shop / CART, (10**9, 10**9))
    agent = agent_at(shop)
    assert agent.validate(CHECKOUT)["verdict"] == "pass"
    agent.write(CART, agent.read(CART).replace("Total", "Tutal"))
    os.utime(shop / CART, (10**9, 10**9))
    assert places(agent.validate(CHECKOUT)) == ["17"]


def test_a_second_init_restarts_gopls_and_drops_the_overlays(agent_at, shop):
    agent = agent_at(shop)
    agent.call("init")
    first = agent.oracle.gopls_pid
    agent.call("update", {"file": CART, "content": "package cart\n"})
    agent.call("init")
    assert agent.oracle.gopls_pid != first
    assert agent.validate(CHECKOUT)["verdict"] == "pass"
    assert agent.call("update", {"file": CART, "content": ""}) == {"version": 1}
