"""People's names, in a cell of their own or within a text.

The lists of words beside this file were written by a model, and are far from complete. A column of
names needs only a share of its values to be listed.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Literal

from kxray.io.personal.forms import Span, form_spans

_WORD = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]{2,})?")
_TITLES = frozenset({"mr", "mrs", "ms", "miss", "mx", "dr", "prof", "sir", "mme", "herr", "frau"})
_PARTICLES = frozenset({"van", "von", "der", "den", "de", "del", "da", "di", "la", "bin", "al"})
# Numbers of four digits or more other than years, and handles such as @jo.
_NUMBER_OR_HANDLE = re.compile(r"(?<!\d)(?!(?:19|20)\d\d\b)\d{4,}|(?<!\w)@\w+")


@cache
def _listed(kind: Literal["given_names", "surnames", "thing_words"]) -> frozenset[str]:
    _, _, words = files(__package__).joinpath(f"{kind}.txt").read_text("utf-8").partition("\n")
    return frozenset(words.split())


def _folded(word: str) -> str:
    """The word in lower case, without accents or apostrophes."""
    if word.isascii():
        return word.lower().replace("'", "")
    return "".join(filter(str.isalpha, unicodedata.normalize("NFKD", word.lower())))


def _words(cell: str) -> list[str]:
    return [_folded(word) for word in _WORD.findall(cell)]


def names_a_thing(cell: str) -> bool:
    """Whether a cell seems not to name a person: it has a digit or a word such as Inc."""
    words = {word for word in _words(cell) if len(word) > 1}  # one letter may be an initial
    return bool(re.search(r"[\d&]", cell) or words & _listed("thing_words"))


def is_listed_name(cell: str) -> bool:
    """Whether a cell is a name of a few words, with a title or a listed given name or surname."""
    words = {*_words(cell)}
    is_listed = words & _listed("given_names") or words & _listed("surnames")
    has_title = len(words) > 1 and words & _TITLES
    return bool(is_listed or has_title) and len(words) <= 6 and not names_a_thing(cell)


def is_shaped_like_a_name(cell: str) -> bool:
    """Whether a cell is two to four capitalized words, with no digit or word such as Inc."""
    words = [word for word in _WORD.findall(cell) if word not in _PARTICLES]
    is_capitalized = not any(word[0].islower() for word in words)
    return " " in cell and 2 <= len(words) <= 4 and is_capitalized and not names_a_thing(cell)


def listed_name_spans(text: str) -> Iterator[Span]:
    """The spans of capitalized words that start with a listed given name or a title."""
    for run in _capitalized_runs(text) if text != text.lower() else ():
        words = [_folded(word[0]) for word in run]
        for at, word in enumerate(words[:-1]):
            if word in _listed("given_names") or (word in _TITLES and run[at][0].istitle()):
                start = run[max(at - 1, 0) if word in _TITLES else at].start()
                if not names_a_thing(text[run[max(at - 1, 0)].start() : run[-1].end()]):
                    yield start, run[-1].end()
                break


def personal_spans(text: str) -> Iterator[Span]:
    """The (start, end) spans of a free text that may be personal. They may overlap.

    They cover formats such as emails, long numbers and possible names. Any capitalized word within
    a sentence may be a name, unless it is a word such as Inc or County. In a text that is all in
    one case or in title case, only listed names and the word after a given name count.
    """
    yield from form_spans(text)
    yield from (match.span() for match in _NUMBER_OR_HANDLE.finditer(text))
    words = list(_WORD.finditer(text))
    is_one_case = text.islower() or text.isupper()
    for word, following in zip(words, [*words[1:], None], strict=False):
        folded = _folded(word[0])
        if folded in _listed("given_names") or folded in _listed("surnames"):
            yield word.span()
        precedes_surname = is_one_case and (folded in _listed("given_names") or folded in _TITLES)
        if precedes_surname and following and not names_a_thing(following[0]):
            yield following.span()
    yield from listed_name_spans(text)
    if not any(word[0].islower() and not names_a_thing(word[0]) for word in words):
        return
    for run in _capitalized_runs(text):
        starts_sentence = text[: run[0].start()].rstrip(" \"'(*-")[-1:] in ("", *".!?\n")
        if len(run) > 1 or not (starts_sentence or run[0][0].isupper()):
            named = (word for word in run if len(word[0]) > 1 and not names_a_thing(word[0]))
            yield from (word.span() for word in named)


def _capitalized_runs(text: str) -> list[list[re.Match[str]]]:
    """The runs of capitalized words that are joined by a space, a hyphen or an initial's stop."""
    runs: list[list[re.Match[str]]] = []
    for word in (word for word in _WORD.finditer(text) if word[0][0].isupper()):
        last = runs[-1][-1] if runs else None
        gap = text[last.end() : word.start()] if last else ""
        is_initial = gap == ". " and last and (len(last[0]) == 1 or _folded(last[0]) in _TITLES)
        is_particle = gap.strip() and {*gap.split()} <= _PARTICLES
        if gap in (" ", "-") or is_initial or is_particle:
            runs[-1].append(word)
        else:
            runs.append([word])
    return runs
