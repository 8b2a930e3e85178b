import contextlib

import pytest

from tests.agents.user import Session, User


@pytest.fixture
def user(relay_env, shop):
    """Someone in the shop's folder, with no resident relay."""
    return User(shop, relay_env(shop))


@pytest.fixture
def warm_user(user):
    """The same, outside CI: the first query starts a resident relay."""
    del user.env["CI"]
    yield user
    user.run("stop", "--all")


@pytest.fixture
def toolless_user(shop):
    """Someone with neither go nor gopls."""
    return User.without_tools(shop)


@pytest.fixture
def session(relay_env, shop):
    with contextlib.closing(Session(shop, relay_env(shop))) as made:
        yield made
