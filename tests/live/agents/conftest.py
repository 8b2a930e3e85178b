from tests.agents.conftest import session, user, warm_user

__all__ = ["session", "user", "warm_user"]
