from tests.inbox.conftest import http

__all__ = ["http"]
