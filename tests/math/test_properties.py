import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assay_verifier.math.vocabulary import SIGNS

QUICK = settings(max_examples=150, deadline=None, derandomize=True, database=None)

# Positive for positive variables, so that every quotient and root is defined.
EXPRESSIONS = st.recursive(
    st.integers(1, 99).map(str) | st.sampled_from(["x", "y", r"\pi", r"\sqrt{2}"]),
    lambda parts: st.builds(
        str.format,
        st.sampled_from(["({0}+{1})", r"({0}\cdot {1})", r"\frac{{{0}}}{{{1}}}", "({0})^2", r"\sqrt{{{0}}}"]),
        parts,
        parts,
    ),
    max_leaves=5,
)
IDENTITIES = [
    ("{a}+{b}", "{b}+{a}"),
    ("({a}+{b})^2", r"({a})^2+2\cdot {a}\cdot {b}+({b})^2"),
    (r"\frac{{1}}{{{a}}}+\frac{{1}}{{{b}}}", r"\frac{{{a}+{b}}}{{{a}\cdot {b}}}"),
    (r"\ln({a}\cdot {b})", r"\ln({a})+\ln({b})"),
    (r"{a}\cdot(\sin^2({b})+\cos^2({b}))", "{a}"),
]
PERTURBATIONS = ["({})+1", "({})+10^{{-30}}", r"({})+\frac{{x}}{{1000}}", r"({})+e^{{-200}}"]
PIECES = [
    *SIGNS,
    *(*"0129xnefiCAT ", "10", "99", "1.5", "1,000", "1e9", r"\text{", r"\boxed{", r"\sin", r"\log", r"\max", r"\gcd"),
    *(r"\begin{cases}", r"\end{cases}", r"\begin{pmatrix}", r"\end{pmatrix}", r"\mathbb{R}", r"\sum_{k=1}^"),
    *(" or ", " and ", " is ", " cm", " for ", " answer is ", "####", "\n", "$", "²", "½", "\ud800", "\x02"),
]
NOISE = st.lists(st.sampled_from(PIECES), max_size=12).map("".join) | st.text(max_size=30)
REFERENCES = ["5", "x+1", "(1,2)", "x>1", "y=2x", "1,2", "B", "5 cm", "2:3", r"\{1\}", "[1,2;3,4]", "Yes", "1.25"]
FLOODS = ["{", "}", "(", "9", " ", "\n", "\\", "a", "$", "1,", "1+", "2^", "-", "!", "²", "*", ". A", "\\\\", "0."]
FLOODS += [r"\boxed{", r"\boxed{1}", r"\text{", r"\frac", "answer is ", "<answer>", "####", r"\[", "(A) ", "or "]
COSTLY = [
    "(" * 500 + "1" + ")" * 500,
    "2^" * 500 + "2",
    "9" + "!" * 500,
    "1/" * 900 + "x",
    r"\sum_{a=1}^{999}\sum_{b=1}^{999}\sum_{c=1}^{999}abc",
    r"\prod_{k=1}^{1999}(9^{9999}+k)",
    "+".join(rf"\frac{{1}}{{{base}^{{19999}}}}" for base in range(3, 150)),
    "(x+y+z+1)^{99999}",
    r"\sin(10^{10^{9}})",
    r"\lfloor e^{e^{99}}\rfloor",
    r"\pm1" * 200,
    r"\begin{vmatrix}" + r"\\".join(["&".join("x" * 20)] * 20) + r"\end{vmatrix}",
    "1e999999",
    "0." + "3" * 40_000,
    "9" * 9_000 + "x+1",
    "f(" + "9" * 9_000 + ")+x",
]


@QUICK
@given(EXPRESSIONS, EXPRESSIONS, st.sampled_from(IDENTITIES))
def test_an_equal_form_is_accepted(grade, a, b, identity):
    reference, answer = (side.format(a=a, b=b) for side in identity)
    assert grade(rf"\boxed{{{answer}}}", reference).correct
    assert grade(rf"\boxed{{{reference}}}", answer).correct


@QUICK
@given(EXPRESSIONS, st.sampled_from(PERTURBATIONS))
def test_a_perturbed_form_is_not(grade, expression, perturbation):
    assert not grade(rf"\boxed{{{perturbation.format(expression)}}}", expression).correct


@QUICK
@given(st.lists(st.integers(-50, 50), min_size=2, max_size=6, unique=True), st.randoms())
def test_lists_are_unordered_and_tuples_ordered(grade, items, random):
    shuffled = random.sample(items, len(items))
    listed, reordered = (", ".join(map(str, side)) for side in (items, shuffled))
    assert grade(reordered, listed).correct
    assert grade(f"({reordered})", f"({listed})").correct == (shuffled == items)


@settings(QUICK, max_examples=600)
@given(NOISE, st.sampled_from(REFERENCES), st.sampled_from(["auto", "none"]))
def test_no_text_crashes_the_grader(grade, response, reference, extract):
    result = grade(response, reference, "Which? (A) 1 (B) 2", extract=extract)
    assert result.reward == float(result.correct)
    assert json.dumps(result.details)


@pytest.mark.parametrize("piece", FLOODS)
def test_a_million_characters_earn_nothing(grade, piece):
    flood = piece * (1_000_000 // len(piece))
    assert not grade(flood, "5").correct
    assert not grade(rf"\boxed{{{flood[:40_000]}}}", "5").correct


@pytest.mark.parametrize("answer", COSTLY, ids=lambda answer: answer[:20])
@pytest.mark.parametrize("reference", ["5", "x+1"])
def test_costly_answers_earn_nothing(grade, answer, reference):
    assert grade(rf"\boxed{{{answer}}}", reference).verdict in ("wrong_answer", "undecided")
