"""Slack, through its Web API, and Socket Mode or a webhook."""
