"""What stays of a target's message once the particulars of the case and of the build are gone."""

import re
from functools import lru_cache

_PARTICULARS = re.compile(
    r"""\[with\s[^\]]*\]         # A C++ template's arguments.
      | \S*(?:/|::|\.(?:cc|cpp|cu|h|hpp|c|py)\b)\S*   # Paths, source files and qualified names.
      | \w*\d\w*                 # Numbers, addresses, sized dtypes and numbered names.
    """,
    re.VERBOSE,
)
_NOISE = frozenset(
    "bool boolean float double half int long short char byte unsigned signed complex complexfloat complexdouble "  # noqa: SIM905
    "const virtual void true false none nan inf torch np out data indices condition element elements".split()
)
_WORDS = 40


@lru_cache(maxsize=1024)
def gist(message: str) -> str:
    """The message's words, each once, without numbers, dtypes, tensor names or source positions."""
    head = re.split(r"Stack trace|Traceback \(most", message[:2000])[0]
    tokens = (token for token in head.split() if len(token) < 300)
    words = re.findall(r"[^\W\d]{2,}", _PARTICULARS.sub(" ", " ".join(tokens)))
    return " ".join(list(dict.fromkeys(word for word in words if word.lower() not in _NOISE))[:_WORDS])


def last_words(log: str) -> str:
    """The last line that a process wrote before Python reported its death."""
    lines = re.split(r"Fatal Python error|\*\*\* Check failure stack trace", log)[0].strip().splitlines()
    return lines[-1].strip()[:500] if lines else ""
