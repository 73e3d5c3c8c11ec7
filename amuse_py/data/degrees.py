"""How a cell says yes, no, or a degree in between."""

from amuse_py.data.table import normalised_name, number

NO = "0 -1 false f no n nein non nee nej nei não nie нет falsch faux falso"
YES = "1 +1 true t yes y ja oui sí sì si sim tak да wahr vrai verdadero vero"
TRUTH_WORDS = dict.fromkeys(NO.split(), 0) | dict.fromkeys(YES.split(), 1)
MEMBER_MARKS = {word for word, value in TRUTH_WORDS.items() if value} | {"x"}
"""What marks the members in a column that is blank for all other tracks."""


def degree(cell: str) -> float:
    """1 for yes, 0 for no, or the cell's number; NaN if it is missing, or else a `ValueError`.

    -1 stays -1, since only its whole column can show that it means no.
    """
    word = normalised_name(cell)
    if word in MEMBER_MARKS:
        return 1.0
    return 0.0 if word in TRUTH_WORDS and word != "-1" else number(cell)
