from tests.agents.conftest import user, warm_user

__all__ = ["user", "warm_user"]
