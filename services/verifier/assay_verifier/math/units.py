"""Units of measure: a table of their sizes, and the reading of a unit that follows a value."""

from flint import fmpq

from assay_verifier.math.lexer import Token
from assay_verifier.math.tree import Unit
from assay_verifier.math.vocabulary import HEDGES, MODIFIERS, NEGATIONS, SMALL_NUMBERS, TENS, wordset

_Dimensions = dict[str, int]
_LENGTH, _MASS, _TIME = {"m": 1}, {"kg": 1}, {"s": 1}
_AREA, _VOLUME, _SPEED = {"m": 2}, {"m": 3}, {"m": 1, "s": -1}
_FORCE, _PRESSURE = {"kg": 1, "m": 1, "s": -2}, {"kg": 1, "m": -1, "s": -2}
_ENERGY, _POWER = {"kg": 1, "m": 2, "s": -2}, {"kg": 1, "m": 2, "s": -3}

# Symbols, names, size in base units, dimensions.
_METRIC: list[tuple[str, str, str, _Dimensions]] = [
    ("m", "meter metre", "1", _LENGTH),
    ("g", "gram gramme", "1/1000", _MASS),
    ("s", "second", "1", _TIME),
    ("L l", "liter litre", "1/1000", _VOLUME),
    ("N", "newton", "1", _FORCE),
    ("Pa", "pascal", "1", _PRESSURE),
    ("J", "joule", "1", _ENERGY),
    ("cal", "calorie", "4184/1000", _ENERGY),
    ("eV", "electronvolt", f"1602176634/{10**28}", _ENERGY),
    ("Wh", "", "3600", _ENERGY),
    ("W", "watt", "1", _POWER),
    ("Hz", "hertz", "1", {"s": -1}),
    ("A", "ampere amp", "1", {"A": 1}),
    ("C", "coulomb", "1", {"A": 1, "s": 1}),
    ("V", "volt", "1", _POWER | {"A": -1}),
    ("Ω", "ohm", "1", _POWER | {"A": -2}),
    ("F", "farad", "1", {"kg": -1, "m": -2, "s": 4, "A": 2}),
    ("H", "henry", "1", _ENERGY | {"A": -2}),
    ("T", "tesla", "1", {"kg": 1, "s": -2, "A": -1}),
    ("Wb", "weber", "1", _ENERGY | {"A": -1}),
    ("bar", "", "100000", _PRESSURE),
    ("mol", "mole", "1", {"mol": 1}),
    ("M", "molar", "1000", {"mol": 1, "m": -3}),
    ("B", "byte", "8", {"bit": 1}),
    ("pc", "parsec", "30856775814913673", _LENGTH),
]
_OTHER: list[tuple[str, str, str, _Dimensions]] = [
    ("in", "inch inches", "254/10000", _LENGTH),
    ("ft", "foot feet", "3048/10000", _LENGTH),
    ("yd yds", "yard", "9144/10000", _LENGTH),
    ("mi", "mile", "1609344/1000", _LENGTH),
    ("Å", "angstrom", f"1/{10**10}", _LENGTH),
    ("AU", "", "149597870700", _LENGTH),
    ("ha", "hectare", "10000", _AREA),
    ("", "acre", "40468564224/10000000", _AREA),
    ("cc", "", "1/1000000", _VOLUME),
    ("gal", "gallon", f"3785411784/{10**12}", _VOLUME),
    ("qt", "quart", f"946352946/{10**12}", _VOLUME),
    ("", "pint", f"473176473/{10**12}", _VOLUME),
    ("", "cup", f"2365882365/{10**13}", _VOLUME),
    ("lb lbs", "pound", "45359237/100000000", _MASS),
    ("oz", "ounce", "45359237/1600000000", _MASS),
    ("", "tonne ton", "1000", _MASS),
    ("sec secs", "", "1", _TIME),
    ("min mins", "minute", "60", _TIME),
    ("h hr hrs", "hour", "3600", _TIME),
    ("", "day", "86400", _TIME),
    ("", "week", "604800", _TIME),
    ("", "month", "2629800", _TIME),
    ("yr yrs", "year", "31557600", _TIME),
    ("mph", "", "44704/100000", _SPEED),
    ("kph kmph", "", "5/18", _SPEED),
    ("atm", "atmosphere", "101325", _PRESSURE),
    ("Torr torr mmHg", "", "101325/760", _PRESSURE),
    ("ly", "", "9460730472580800", _LENGTH),
    ("", "erg", "1/10000000", _ENERGY),
    ("", "dyne", "1/100000", _FORCE),
    ("", "bit", "1", {"bit": 1}),
    ("K", "kelvin", "1", {"K": 1}),
    ("° deg", "degree", "1", {"degree": 1}),
    ("rad", "radian", "1", {"radian": 1}),
    ("%", "percent", "1", {"percent": 1}),
    ("\\$ USD", "dollar", "1", {"dollar": 1}),
    ("¢", "cent", "1/100", {"dollar": 1}),
    ("€ \\euro EUR", "euro", "1", {"euro": 1}),
    ("£ \\pounds GBP", "", "1", {"sterling": 1}),
    ("¥ 元", "yuan yen", "1", {"yuan": 1}),
]
_PREFIXES = {"T": 12, "G": 9, "M": 6, "k": 3, "d": -1, "c": -2, "m": -3, "μ": -6, "n": -9, "p": -12}
_PREFIX_NAMES = {"giga": 9, "mega": 6, "kilo": 3, "deci": -1, "centi": -2, "milli": -3, "micro": -6, "nano": -9}


def _unit(size: fmpq, dimensions: _Dimensions) -> Unit:
    return Unit(tuple(sorted(item for item in dimensions.items() if item[1])), size)


def _table() -> dict[str, Unit]:
    table: dict[str, Unit] = {}
    for symbols, names, size, dimensions in _METRIC:
        for prefixes, stems in ((_PREFIXES, symbols), (_PREFIX_NAMES, names)):
            for prefix, power in prefixes.items():
                unit = _unit(fmpq(size) * fmpq(10) ** power, dimensions)
                table |= {prefix + stem: unit for stem in stems.split()}
    for symbols, names, size, dimensions in _METRIC + _OTHER:
        table |= dict.fromkeys(f"{symbols} {names}".split(), _unit(fmpq(size), dimensions))
    table["°C"] = table["celsius"] = Unit((("K", 1),), fmpq(1), fmpq(27315, 100))
    table["°F"] = table["fahrenheit"] = Unit((("K", 1),), fmpq(5, 9), fmpq(45967, 180))
    return table


UNITS = _table()
DEGREE, RADIAN, PERCENT = UNITS["°"], UNITS["rad"], UNITS["%"]
NOUN = Unit((), fmpq(1))
ANY_UNIT = Unit((), fmpq(0))
"""As in "square units", which conflicts with nothing."""

_PLAIN_SYMBOLS = wordset("cm mm km kg ft yd mi lb lbs oz mL ml hr hrs mph kph Hz kHz kJ kW kWh kPa mol rad deg sq gal")
"""These are units even when they are not set as text; other symbols may be variables."""
_PLAIN_LETTERS = wordset("m g s h L N J W V K mg ms nm dm in Pa eV yr cc Ω")
UNIT_INITIALS = frozenset(symbol[0] for symbol in _PLAIN_SYMBOLS | _PLAIN_LETTERS) | {"μ"}
_POWERS = {"square": 2, "sq": 2, "cubic": 3, "cu": 3}
_TRAILING_POWERS = {"squared": 2, "cubed": 3}
_ENDS_NOUN = wordset("and or is are was were if when where for but because since so then which at to")
_NOT_NOUNS = NEGATIONS | HEDGES | MODIFIERS | _ENDS_NOUN | wordset(f"{SMALL_NUMBERS} {TENS}")
_MAX_UNIT_TOKENS = 24


def read_unit(tokens: list[Token], start: int) -> tuple[Unit, int, bool] | None:
    """The unit or noun at `start`, where it ends, and whether it could as well be variables."""
    factors: list[tuple[Unit, int]] = []
    position = end = start
    sign = power = 1
    doubtful, bracketed = True, False
    while position < start + _MAX_UNIT_TOKENS:
        name, after = _name_at(tokens, position)
        if name in _POWERS and tokens[after].kind != "stop":
            power, position, doubtful = _POWERS[name], after + (tokens[after].kind == "."), False
            continue
        token = tokens[position]
        certain = (
            token.kind != "letter"
            or token.upright
            or name in _PLAIN_SYMBOLS
            or (name[0] == "μ" and tokens[after - 1].upright)
        )
        unit = _known(name) if certain or factors or name in _PLAIN_LETTERS else None
        if unit is None or (name == "in" and tokens[after].kind in ("word", "letter", "number")):
            break
        if unit is DEGREE:
            scale, after_scale = _name_at(tokens, after)
            if temperature := UNITS.get("°" + scale[:1].upper()) if _is_temperature(scale) else None:
                unit, after = temperature, after_scale
        exponent, end = _exponent_at(tokens, after)
        factors.append((unit, sign * power * exponent))
        doubtful &= not certain
        if bracketed and tokens[end].kind == ")":
            bracketed, end = False, end + 1
        divides = tokens[end].kind == "/" or tokens[end].text == "per"
        sign, power = -1 if divides else sign, 1
        position = end + (divides or tokens[end].kind == "*")
        if divides and not doubtful and not bracketed and tokens[position].kind == "(":
            bracketed, position = True, position + 1
    after_nouns = _after_nouns(tokens, end if factors else position)
    if factors:
        return _combined(factors), after_nouns, doubtful and after_nouns == end
    if after_nouns == position:
        return None
    is_generic = tokens[position].text in ("unit", "units")
    return ANY_UNIT if is_generic else NOUN, _exponent_at(tokens, after_nouns)[1] if is_generic else after_nouns, False


def _is_temperature(name: str) -> bool:
    return name in ("C", "F") or name.lower() in ("celsius", "centigrade", "fahrenheit")


def _known(name: str) -> Unit | None:
    if name in UNITS or len(name) < 4:
        return UNITS.get(name)
    name = name.lower()
    return UNITS.get(name) or (UNITS.get(name[:-1]) if name[-1] == "s" else None)


def _name_at(tokens: list[Token], position: int) -> tuple[str, int]:
    token = tokens[position]
    if token.kind in ("°", "%"):
        return token.kind, position + 1
    if token.kind not in ("word", "letter", "function", "currency"):
        return "", position
    name, end = token.text, position + 1
    if name == "μ" and tokens[end].upright:
        return name + tokens[end].text, end + 1
    while token.kind == "letter" and tokens[end].kind == "letter" and not tokens[end].spaced:
        name += tokens[end].text
        end += 1
    return name, end


def _exponent_at(tokens: list[Token], position: int) -> tuple[int, int]:
    if tokens[position].text in _TRAILING_POWERS:
        return _TRAILING_POWERS[tokens[position].text], position + 1
    if tokens[position].kind != "^":
        return 1, position
    braced = tokens[position + 1].kind == "{"
    minus = tokens[position + 1 + braced].kind == "-"
    at = position + 1 + braced + minus
    if tokens[at].text not in ("1", "2", "3", "4") or (braced and tokens[at + 1].kind != "}"):
        return 1, position
    return int(tokens[at].text) * (-1 if minus else 1), at + 1 + braced


def _after_nouns(tokens: list[Token], position: int) -> int:
    while tokens[position].kind == "word" and tokens[position].text.lower() not in _NOT_NOUNS:
        position += 1
        if tokens[position].kind in ("-", "/") and not tokens[position].spaced and tokens[position + 1].kind == "word":
            position += 1
    return position


def _combined(factors: list[tuple[Unit, int]]) -> Unit:
    if len(factors) == 1 and factors[0][1] == 1:
        return factors[0][0]
    size = fmpq(1)
    dimensions: _Dimensions = {}
    for unit, exponent in factors:
        size *= unit.scale**exponent
        for base, power in unit.dimensions:
            dimensions[base] = dimensions.get(base, 0) + power * exponent
    return _unit(size, dimensions)
