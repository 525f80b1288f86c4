"""Questions, cards and what a press does. Pure: no I/O, no clock, no vendor's types."""
