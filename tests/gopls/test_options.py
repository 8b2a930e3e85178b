"""What the relay asks of gopls at the start. The other scenarios leave that uncompared."""

import os

import replay
from tests.support.scenarios import Agent, on_every_server
from tools import toolchain


@on_every_server
def test_the_options_and_capabilities(double, server, shop):
    version, channel = server.split("/")
    gopls = double(
        f"gopls-{server}",
        shop,
        lambda: toolchain.find("gopls", version),
        scenario="the_options_and_capabilities",
        rules=replay.Rules(),
    )
    variables = {"GO_AI_NATIVE_CHANNEL": channel, "GO_AI_NATIVE_TAGS": "e2e,slow"}
    agent = Agent(shop, os.environ | variables | {"GO_AI_NATIVE_GOPLS": str(gopls)})
    with agent.oracle:
        assert agent.call("init")["pull_diagnostics"] is (channel == "pull")
