"""Printable ASCII in 5 x 8 pixels."""

from __future__ import annotations

WIDTH, HEIGHT = 5, 8

# From "!" on, a word for each character. Each base-32 digit is a row of pixels, from the top.
_GLYPHS = """
    4444404 aaa aavavaa 4fke5u4 op248j3 cik8lid 444 2488842 8422248 04lel4 044v44 00000448 000v
    0000004 11248gg ehjlphe 4c4444e eh1248v u11e11u 26aiv22 vgu11he 68guhhe v124888 ehhehhe ehhf12c
    0040004 00400448 248g842 00v0v 8421248 eh12404 ehnlnge ehhvhhh uhhuhhu ehggghe uhhhhhu vgguggv
    vgguggg ehgnhhf hhhvhhh e44444e 72222ic hikokih ggggggv hrllhhh hhpljhh ehhhhhe uhhuggg ehhhlid
    uhhukih fgge11u v444444 hhhhhhe hhhhha4 hhhllla hha4ahh hha4444 v1248gv e88888e gg84211 e22222e
    4ah 0000000v 842 00e1fhf gguhhhu 00fgggf 11fhhhf 00ehvge 698s888 00fhhf1e gguhhhh 40c444e
    206222ic ggikoki c44444e 00qllll 00uhhhh 00ehhhe 00uhhugg 00fhhf11 00mpggg 00fge1u 88s8896
    00hhhjd 00hhha4 00hhlla 00ha4ah 00hhhf1e 00v248v 2448442 4444444 8442448 008l2
""".split()


def pixels_of(character: str) -> list[tuple[int, int]]:
    """The x and y of each one that is set."""
    rows = _GLYPHS[ord(character) - ord("!")] if character != " " else ""
    return [
        (x, y)
        for y, digit in enumerate(rows)
        for x in range(WIDTH)
        if int(digit, 32) >> (WIDTH - 1 - x) & 1
    ]
