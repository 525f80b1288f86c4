import hashlib


def hash_of(text: str) -> str:
    """SHA-256 in hex, of any text: half a surrogate pair counts as its escape."""
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()
