"""The Python SDK. It imports no server library, so it starts quickly."""
