"""The chat networks. Each folder has `setup`, `channel`, `markup`, `incoming` and `errors`."""
