"""Arithmetic on counts that hold symbols. Every symbol is taken to be at least 1."""

from collections import Counter
from collections.abc import Callable, Iterable
from decimal import MAX_EMAX, ROUND_UP, Context
from operator import add

from loopfuse.model.costs import ENDLESS, LARGEST, TIMES, Formula

_MOST_TERMS = 6
_LONGEST = 100  # characters
_HIGHEST_POWER = 12


def total(formulas: Iterable[Formula]) -> Formula:
    return _merged((term for formula in formulas for term in formula.items()), add)


def largest(formulas: Iterable[Formula]) -> Formula:
    """A formula that none of these can exceed, whatever their symbols are."""
    found: Formula = {}
    for formula in formulas:
        if covers(formula, found):
            found = formula
        elif not covers(found, formula):
            found = _merged([*found.items(), *formula.items()], max)
    return found


def times(formula: Formula, count: int | None, symbol: str) -> Formula:
    if count is not None:
        return _merged(((symbols, each * count) for symbols, each in formula.items() if count), add)
    return _merged(((tuple(sorted((*symbols, symbol))), each) for symbols, each in formula.items()), add)


def covers(larger: Formula, smaller: Formula) -> bool:
    """Whether one formula is at least another. The constant may be made up by any terms that are left over."""
    within = all(larger.get(symbols, 0) >= each for symbols, each in smaller.items() if symbols)
    return is_endless(larger) or (within and least(larger) >= least(smaller))


def least(formula: Formula) -> int:
    """The value when every symbol is 1."""
    return sum(formula.values())


def exact(formula: Formula) -> int | None:
    return None if any(formula) else least(formula)


def is_endless(formula: Formula) -> bool:
    return (ENDLESS,) in formula


def _merged(terms: Iterable[tuple[tuple[str, ...], int]], combine: Callable[[int, int], int]) -> Formula:
    found: Formula = {}
    for symbols, each in terms:
        if ENDLESS in symbols:
            return {(ENDLESS,): 1}
        found[symbols] = combine(found.get(symbols, 0), each)
    is_short = len(found) <= _MOST_TERMS and sum(len(each) + 3 for symbols in found for each in symbols) <= _LONGEST
    if is_short and not any(LARGEST in symbols for symbols in found):
        return found
    # In one symbol a formula has a term for each power, so it cannot blow up however dense the calls are.
    short: Formula = {}
    highest = max(map(len, found))
    for symbols, each in found.items():
        power = (LARGEST,) * (len(symbols) if highest <= _HIGHEST_POWER or not symbols else highest)
        short[power] = short.get(power, 0) + each
    return short


def spell(formula: Formula) -> str:
    terms = []
    for symbols in sorted(formula, key=lambda symbols: (-len(symbols), symbols)):
        powers = [name if power == 1 else f"{name}^{power}" for name, power in Counter(symbols).items()]
        terms.append(
            f" {TIMES} ".join(powers if powers and formula[symbols] == 1 else [figure(formula[symbols]), *powers])
        )
    return " + ".join(terms) or "0"


def figure(count: int) -> str:
    """Rounded up where it is too long to read."""
    return f"{count:,}" if count < 10**15 else f"{Context(3, ROUND_UP, Emax=MAX_EMAX).create_decimal(count):e}"
