"""The chat networks, with one folder each.

Every folder has the same modules: `spec` (how to connect), `constants`, `channel` (sending),
`markup` (rendering), `incoming` (parsing), `errors`, and a transport that receives updates
(`polling` for Telegram, `sockets` for Slack, and `webhook` for either).
"""
