"""Tells from a column's name whether it may hold dates."""

import re

_BIRTH_DATE_NAME = re.compile(
    r"(?i)birth|born|(^|[^a-z])(dob|bday)($|[^a-z])|geb(urt|oren)|naissance|nasc|nacim"
)
# These match a name whose words are in lower case, with one space between them.
_DATE_NAME = re.compile(
    r"\b(date|datum|fecha|dob)|(?<!up)(?<!i)(?<!man)(?<!mo)(date|datum)\b|\w (at|on|dt)$"
    r"|^(day|week|month|period|when|timestamp|birthday)$"
)
_TIME_WORD = re.compile(
    r"\b((time)?stamp|time|hour|day|week|month|quarter|qtr|year|p[eé]r[ií]od(en?|o)?|(yy)+m\w+|heure|jour"
    r"|semaine|mois|trimestre|année|zeit(raum|stempel)?|stunde|woche|monat|quartal|jahr|hora|mes"
    r"|año)\b"
)
# Names that rule out a date: an amount to date, a key, a time span or a Julian day.
_OTHER_NAME = re.compile(
    r"\w to ?date|\b(id|key|sk|code|count|diff|since|days|seconds|amount|value|price|balance"
    r"|mjd|julian|spent|add)\b"
)


def is_birth_date(name: str) -> bool:
    return _BIRTH_DATE_NAME.search(name) is not None


def has_date_name(name: str) -> bool:
    """Whether a column is named as a date, as `OrderDate` and `created_at` are."""
    return _DATE_NAME.search(_words(name)) is not None and not rules_out_dates(name)


def has_date_or_time_name(name: str) -> bool:
    """Whether a column is named as a date, or with a word such as hour or quarter."""
    has_word = _TIME_WORD.search(_words(name)) is not None
    return has_date_name(name) or (has_word and not rules_out_dates(name))


def rules_out_dates(name: str) -> bool:
    return _OTHER_NAME.search(_words(name)) is not None


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()
