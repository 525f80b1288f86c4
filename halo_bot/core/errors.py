class HaloError(Exception):
    """A fault in words for a person: what is wrong, then what to do. It never holds a secret."""
