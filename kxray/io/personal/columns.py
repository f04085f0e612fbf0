"""Which columns hold personal values: by their names, by their values, or as the user says."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kxray.core import InputError, Options
from kxray.io.cells.blanks import MISSING_MARKERS
from kxray.io.cells.labels import number_of, truth_of
from kxray.io.cells.strings import as_written
from kxray.io.names import matching_columns, named_without_glob
from kxray.io.personal.forms import form_spans
from kxray.io.personal.people import is_listed_name, is_shaped_like_a_name, names_a_thing


@dataclass(frozen=True)
class PersonalColumnRules:
    """Thresholds, set by judgement, for deciding that a column holds personal values.

    Each share is a fraction of the distinct values in a sample of the column's rows. A "listed"
    name is one that is recognized from the built-in lists of given names, surnames and titles.
    """

    sampled_rows: int = 60
    # The share of emails, card numbers and the like. One number in ten passes Luhn's check.
    form_share: float = 0.5
    full_name_share: float = 0.4  # of listed names that have several words
    single_name_share: float = 0.5  # of listed names of any length
    hinted_name_share: float = 0.15  # of listed names, under a header such as "name" or "author"
    # The share of names of things from which capitalized words are not taken for people.
    thing_share: float = 0.25
    fewest_names: int = 3  # the fewest listed names, if the header does not suggest names
    most_categories: int = 12  # up to this many distinct words are categories, such as "mobile"


RULES = PersonalColumnRules()
Values = Sequence[str]
_SHORT_NUMBER = re.compile(r"-?\d{0,12}([.,]\d+)?")


def stated_privacy(options: Options, names: Sequence[str]) -> dict[str, bool]:
    """A map from column name to True if --private matches it, and False if --public does.

    An exact name takes precedence over a glob, and otherwise --private does.
    """
    private, public = (named_without_glob(x, names) for x in (options.private, options.public))
    for name in private & public:
        raise InputError(f"'{name}' is in both --private and --public. Choose one.")
    return {
        **dict.fromkeys(matching_columns(options.public, names), False),
        **dict.fromkeys(matching_columns(options.private, names), True),
        **dict.fromkeys(public, False),
    }


def looks_personal(name: str, cells: Any) -> bool:
    """Whether an Arrow column's header or a sample of its cells suggests personal values."""
    test = header_test(name)
    if not (test or _may_have_personal_format(cells)):
        return False
    values = sampled_values(cells)
    if not test and all(map(_SHORT_NUMBER.fullmatch, values)):
        return False
    if all(truth_of(value) is not None for value in values):
        return False  # a yes/no column says whether there is a phone, and not its number
    return bool(test and test(values)) or _have_personal_format(values) or _are_listed_names(values)


def sampled_values(cells: Any) -> list[str]:
    """The distinct non-missing values, as text, in evenly spaced rows of an Arrow column."""
    present = cells.drop_null() if 2 * cells.null_count > len(cells) else cells
    rows = np.linspace(0, len(present) - 1, min(len(present), RULES.sampled_rows)).astype(int)
    if pa.types.is_string(cells.type):  # `take` would first copy all the text into one array
        sample = [(present[row].as_py() or "").strip() for row in rows.tolist()]
    else:
        sample = as_written(present.take(rows)).to_pylist()
    values = [value for value in dict.fromkeys(sample) if value]
    if all(value in MISSING_MARKERS for value in values) and len(present) > len(rows):
        distinct = pc.unique(as_written(present))  # the column is mostly blank
        return sampled_values(distinct) if len(distinct) < len(present) else []
    return [value for value in values if value not in MISSING_MARKERS]


def header_test(name: str) -> Callable[[Values], bool] | None:
    """A function that tests whether a column's values are personal, chosen by the column's name.

    There is one for names that suggest personal data, such as "phone" and "last_name". For any
    other name the result is None.
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKD", name))
    header = "_".join(re.findall(r"[a-z]+", spaced.encode("ascii", "ignore").decode().lower()))
    return next((test for pattern, test in _HEADERS if pattern.search(header)), None)


def _may_have_personal_format(cells: Any) -> bool:
    """Whether a column's type allows values such as emails or card numbers.

    It does not for dates, truth values, and numbers that are too small to be card numbers.
    """
    if pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type):
        return bool((pc.max(cells).as_py() or 0) >= 1e12)
    return not (pa.types.is_temporal(cells.type) or pa.types.is_boolean(cells.type))


def _share(values: Values, holds: Callable[[str], object]) -> float:
    return sum(bool(holds(value)) for value in values) / len(values)


def _have_personal_format(values: Values) -> bool:
    def has_format(value: str) -> bool:
        return any(3 * (end - start) >= len(value) for start, end in form_spans(value))

    return _share(values, has_format) >= RULES.form_share


def _are_listed_names(values: Values) -> bool:
    names = [value for value in values if is_listed_name(value)]
    full_names = [name for name in names if " " in name]
    return len(names) >= RULES.fewest_names and (
        len(full_names) >= RULES.full_name_share * len(values)
        or len(names) >= RULES.single_name_share * len(values)
    )


def _may_be_names(values: Values) -> bool:
    """Whether the values may be people's names: some are known names, or most look like names."""
    if _share(values, is_listed_name) >= RULES.hinted_name_share:
        return True
    are_things = _share(values, names_a_thing) >= RULES.thing_share
    return not are_things and _share(values, is_shaped_like_a_name) > 0.5


def _may_be_people(values: Values) -> bool:
    """Whether the values may be people's names, by a looser test than `_may_be_names`.

    They also pass if they are too many to be categories and over half are in title case, with no
    digit or word such as Inc.
    """
    are_proper = _share(values, lambda value: value.istitle() and not names_a_thing(value)) > 0.5
    return _may_be_names(values) or (are_proper and len(values) > RULES.most_categories)


def _are_words(values: Values) -> bool:
    return _share(values, lambda value: number_of(value) is None) > 0.5


def _are_words_or_digits(values: Values) -> bool:
    return _are_words(values) or all(value.isdigit() for value in values)


def _are_words_or_long_digits(values: Values) -> bool:
    are_long = _share(values, lambda value: len(value) >= 3) > 0.5
    return _are_words(values) or (are_long and _are_words_or_digits(values))


def _may_identify_people(values: Values) -> bool:
    """Whether a column's distinct values could be identifiers of people, such as account numbers.

    Numbers could if over half are whole numbers of five or more digits. Text could if it has too
    many values to be categories, or if over half have six or more characters with a digit or an @.
    """
    if not _are_words(values):
        return _share(values, lambda value: re.fullmatch(r"\+?\d{5,}(\.0)?", value)) > 0.5
    has_digits = _share(values, lambda value: len(value) > 5 and re.search(r"[\d@]", value))
    return has_digits > 0.5 or len(values) > RULES.most_categories


def _are_dates(values: Values) -> bool:
    return _share(values, lambda value: re.search(r"\d[-/. ]\w+[-/., ]+\d|\w \d+, \d", value)) > 0.5


_PEOPLE = (
    "customer|client|patient|employee|user|person|member|student|pupil|applicant|candidate|contact|"
    "owner|holder|cardholder|passenger|guest|driver|doctor|physician|nurse|teacher|manager|agent|"
    "author|player|sender|recipient|buyer|borrower|tenant|mother|father|parent|spouse|child|victim|"
    "defendant|respondent|reviewer|staff|rep|salesperson|beneficiary|insured|assignee|"
    "contestant|participant|winner|actor|director|judge|coach"
)
_THINGS = (
    "product|item|brand|model|company|business|store|shop|city|town|county|state|country|region|"
    "place|street|station|school|team|file|column|feature|class|category|dataset|species|common|"
    "drug|gene|plan|course|event|app|track|album|department|project|campaign|method|algorithm"
)
_NUMBER = "(number|num|nbr|no|nr)"
# A header must end in a pattern of `_HEADER_TESTS`, or in one followed by words such as "number".
_HEADER_FORM = (
    r"(^|_)({})(_?(" + _NUMBER + r"|id|addr|address|line|hash|hashed|raw|plain|text|value|"
    r"home|work|primary|secondary|billing|shipping|" + _PEOPLE + r"))*$"
)
_HEADER_TESTS: dict[str, Callable[[Values], bool]] = {
    "pass_?(word|wd|phrase|code)|pwd|passwort|contrasena|secret(_?key)?|pin(_code)?|cv[vc]|"
    "(api|access|private)_?key|security_(answer|code)": _are_words_or_long_digits,
    f"(account|acct|card|cc|routing|passport|licen[cs]e|insurance|policy|nhs)_?{_NUMBER}|"
    "ssn|social_?security|(national|tax)_?id|iban": _are_words_or_digits,
    "e_?mail|mail|correo|(tele|cell|mobile)?phone|tel|telefono?|mobile|cell|fax|msisdn|"
    f"contact_?{_NUMBER}|token|credentials?|(credit|debit)_?card|card|pan|bank_?account|"
    "passport|drivers?_licen[cs]e|nino?|sin|tin|cpf|dni|bsn|pesel|aadhaa?r|mrn|"
    "ip|ipv|address|addr|street|adresse|direccion": _may_identify_people,
    "dob|date_?of_?birth|birth_?(date|day|dt)|date_birth|geburtsdatum|"
    "(fecha|date)(_de)?_(nacimiento|naissance)": _are_words_or_digits,
    "born(_on)?|birth": _are_dates,
    f"(first|last|given|family|middle|full|maiden|nick|sur|fore|legal|screen|f|l|{_PEOPLE})_?names?|"
    "name_(first|last|given|family|full)|login|vorname|nachname|prenom|apellidos?": _are_words,
    f"({_THINGS})_?names?": _are_listed_names,
    f"({_PEOPLE})s?": _may_be_people,
    "names?|nom|nombre|nome|first|last|who|by": _may_be_names,
}
_HEADERS = [(re.compile(_HEADER_FORM.format(p)), test) for p, test in _HEADER_TESTS.items()]
