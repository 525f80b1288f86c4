"""Draws a QR code as text, with two of its squares in each character."""

# Black on white from the fixed part of the 256-colour palette, whatever the terminal's theme.
_COLOURS, _RESET = "\x1b[38;5;16;48;5;231m", "\x1b[0m"
_CELLS = {(False, False): " ", (True, False): "▀", (False, True): "▄", (True, True): "█"}


def qr_text(data: str) -> str:
    import qrcode  # here, since `halo serve` imports this module and seldom pairs

    code = qrcode.QRCode(error_correction=qrcode.ERROR_CORRECT_L, border=4)
    code.add_data(data)
    rows = code.get_matrix()
    rows.append([False] * len(rows))
    lines = (
        "".join(_CELLS[bool(top), bool(bottom)] for top, bottom in zip(upper, lower, strict=True))
        for upper, lower in zip(rows[::2], rows[1::2], strict=True)
    )
    return "\n".join(f"{_COLOURS}{line}{_RESET}" for line in lines)
