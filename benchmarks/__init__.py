"""`make bench`: the bot against a baseline that stores nothing, as ratios from one run."""
