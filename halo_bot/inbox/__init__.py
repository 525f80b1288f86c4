"""The built-in inbox: one service, and the doors through which agents reach it."""
