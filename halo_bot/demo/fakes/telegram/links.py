"""What Telegram makes tappable unasked."""

import re
from collections.abc import Iterator

# Every country's domain, which is why `main.py`, `run.sh` and `README.md` are links.
_COUNTRIES = """
    ac ad ae af ag ai al am ao aq ar as at au aw ax az ba bb bd be bf bg bh bi bj bm bn bo br bs bt
    bv bw by bz ca cc cd cf cg ch ci ck cl cm cn co cr cu cv cw cx cy cz de dj dk dm do dz ec ee eg
    er es et eu fi fj fk fm fo fr ga gb gd ge gf gg gh gi gl gm gn gp gq gr gs gt gu gw gy hk hm hn
    hr ht hu id ie il im in io iq ir is it je jm jo jp ke kg kh ki km kn kp kr kw ky kz la lb lc li
    lk lr ls lt lu lv ly ma mc md me mg mh mk ml mm mn mo mp mq mr ms mt mu mv mw mx my mz na nc ne
    nf ng ni nl no np nr nu nz om pa pe pf pg ph pk pl pm pn pr ps pt pw py qa re ro rs ru rw sa sb
    sc sd se sg sh si sj sk sl sm sn so sr ss st su sv sx sy sz tc td tf tg th tj tk tl tm tn to tr
    tt tv tw tz ua ug uk us uy uz va vc ve vg vi vn vu wf ws ye yt za zm zw
"""
# Only the likeliest of the thousand or so others.
_GENERIC = """
    app biz blog build cloud com data dev edu email gov help info int link live mov name net online
    org page pro run save search shop site store tech tools top work xyz zip
"""
_DOMAINS = "|".join((_COUNTRIES + _GENERIC).split())

_HOST = r"(?:[\w-]+\.)*(?:[^\W_]|-)+\."
_ADDRESS = r"\d{1,3}(?:\.\d{1,3}){3}"
_PATH = r"""(?::\d{1,5})?(?:[/?\#](?:[^\s<>"]*[^\s<>".:;,()'?!`])?)?"""

_LINK = re.compile(
    rf"""
      (?i:https?|ftp)://(?:[^\s/@]+@)?(?:{_ADDRESS}|{_HOST}[^\W\d_]{{2,}}){_PATH}
    | (?i:tg|ton)://[\w-]+{_PATH}
    | (?<![\w.+-])[\w.+-]+@{_HOST}[a-z]{{2,}}
    | (?<![\w.@/-])(?:{_ADDRESS}|{_HOST}(?i:{_DOMAINS}))(?![\w-]|\.\w){_PATH}
    | (?<!\w)@[a-zA-Z0-9_]{{4,32}}(?!\w)
    | (?<![\w/<>])/[a-zA-Z0-9_]{{1,64}}(?:@[a-zA-Z0-9_]{{3,32}})?(?![\w/<>])
    | (?<!\w)\#\d*[^\W\d]\w*
    | (?<![\w$])\$[A-Z]{{1,8}}(?![\w$])
    """,
    re.VERBOSE,
)
# Only a word with one of these signs can hold a link, and finding those first saves time.
_CANDIDATE = re.compile(r"(?<!\S)[^\s.@/#$]*+[.@/#$]\S*")


def find_links(text: str) -> Iterator[re.Match[str]]:
    """URLs, bare domains, e-mail addresses, @names, /commands, #tags and $TICKERS."""
    for word in _CANDIDATE.finditer(text):
        yield from _LINK.finditer(text, *word.span())
