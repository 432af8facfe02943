import numpy as np
import pytest

from tests.python import models
from tests.python.models import MICROSOFT, check_operator, check_operator_error, one_node
from tests.python.ops.classical import f32, strings
from tests.python.peer import peer_result

TOKENIZER = {"domain": MICROSOFT, "mark": 0, "mincharnum": 1, "pad_value": "#"}
TEXTS = strings([["The tide,  it turns;", ""], ["é ab,éé\nabc", "a"]])


def check_against_ort(op_type, x, **attributes):
    expected = peer_result(*one_node(op_type, x, **attributes))
    check_operator(op_type, x, expected=expected, **attributes)


@pytest.mark.parametrize(
    ("a", "b"),
    [([["a"], ["é"]], ["", "x\0y", "z" * 40]), ("a", "b"), ([], "b")],
)
def test_concatenation_broadcasts(a, b):
    expected = strings(strings(a) + strings(b))
    check_operator("StringConcat", strings(a), strings(b), expected=expected)


def test_concatenation_needs_shapes_that_broadcast():
    check_operator_error("cannot broadcast", "StringConcat", strings([*"ab"]), strings([*"abc"]))


@pytest.mark.parametrize(
    ("texts", "attributes", "parts", "counts"),
    [
        (["a,,b,", ""], {"delimiter": ","}, [["a", "", "b", ""], [""] * 4], [4, 0]),
        (["a→→b→→→c"], {"delimiter": "→→"}, [["a", "b", "→c"]], [3]),
        (["a,b,c"], {"delimiter": ",", "maxsplit": 1}, [["a", "b,c"]], [2]),
        (["a,b"], {"delimiter": ",", "maxsplit": 0}, [["a,b"]], [1]),
        ([" a\t\nb\u3000é ", "  "], {}, [["a", "b", "é"], [""] * 3], [3, 0]),
        ([" a  b  c "], {"maxsplit": 1}, [["a", "b  c"]], [2]),
        ("a b", {}, ["a", "b"], 2),
        ([""], {}, [[]], [0]),
    ],
)
def test_splitting(texts, attributes, parts, counts):
    expected = [strings(parts), np.array(counts)]
    check_operator("StringSplit", strings(texts), expected=expected, output_count=2, **attributes)


@pytest.mark.parametrize(
    ("words", "attributes", "expected"),
    [
        (["ÉtÉ ΣΑ", "Ⱥ", ""], {"case_change_action": "LOWER"}, ["été σα", "ⱥ", ""]),  # noqa: RUF001
        ([["straße", "ÿ𐐨"]], {"case_change_action": "UPPER"}, [["STRAßE", "Ÿ𐐀"]]),
        (["Été", "ÉTÉ", "Hiver"], {"stopwords": ["éTé"]}, ["Hiver"]),
        (["Été", "été"], {"stopwords": ["été"], "is_case_sensitive": 1}, ["Été"]),
        ([["a"]], {"stopwords": ["a"], "locale": "none such"}, [[""]]),
        ([], {}, [""]),
    ],
)
def test_normalizing(words, attributes, expected):
    check_operator("StringNormalizer", strings(words), expected=strings(expected), **attributes)


def test_normalizing_takes_one_row():
    check_operator_error(r"shape \(1,2\)", "StringNormalizer", TEXTS)


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [("a|ab", [1, 1, 0, 0]), (".", [1, 0, 1, 0]), (r"\pL*?", [1, 1, 1, 1]), ("", [0, 0, 0, 1])],
)
def test_a_pattern_must_match_the_whole_string(pattern, expected):
    x = strings(["a", "ab", "é", ""])
    check_operator("RegexFullMatch", x, pattern=pattern, expected=np.array(expected, bool))


def test_a_pattern_that_would_make_a_backtracker_hang():
    x = strings(["a" * 10_000] * 2)
    check_operator("RegexFullMatch", x, pattern="(a*)*b", expected=np.zeros(2, bool))


def test_an_invalid_pattern_is_named():
    check_operator_error(
        r"invalid pattern '\(a': missing \)", "RegexFullMatch", TEXTS, pattern="(a"
    )


@pytest.mark.parametrize("broken", [b"\xff", b"\xc3", b"\xe2\x82", b"\xed\xa0\x80", b"\xf0\x9f"])
def test_bytes_that_are_not_utf8_pass_through(broken):
    inputs = {"x": strings([b"A" + broken + b" B" + broken]), "wanted": strings([b"a" + broken])}
    nodes = [
        models.node("StringNormalizer", "x", "lower", case_change_action="LOWER"),
        models.node("StringSplit", "lower", "words count"),
        models.node("Equal", "words wanted", "found"),
        models.node("Tokenizer", "x", "characters", tokenexp=".", **TOKENIZER),
        models.node("Size", "characters", "length"),
        models.node("RegexFullMatch", "x", "matches", pattern=r"\w+"),
    ]

    actual = models.run(nodes, inputs, outputs=["found", "length", "matches"])

    models.assert_same(actual, [[[True, False]], 3 + 2 * len(broken), [False]])


@pytest.mark.parametrize("mark", [0, 1])
@pytest.mark.parametrize(
    "attributes",
    [
        {"tokenexp": r"\b\w+\b"},
        {"tokenexp": "a|ab|é+", "mincharnum": 2},
        {"tokenexp": "a*"},
        {"tokenexp": "nothing"},
        {"tokenexp": "."},
        {"separators": [""]},
        {"separators": [",", r";|\s"]},
        {"separators": [" ", ","], "mincharnum": 2},
    ],
)
def test_tokenizer_matches_ort(mark, attributes):
    check_against_ort("Tokenizer", TEXTS, **TOKENIZER | {"mark": mark} | attributes)


def test_a_separator_cuts_nothing_where_its_match_is_empty():
    texts = strings([f"{i} of many" for i in range(3)])
    expected = strings([text.split() for text in texts])

    check_operator("Tokenizer", texts, separators=[" *"], expected=expected, **TOKENIZER)


@pytest.mark.parametrize(
    ("message", "attributes"),
    [
        ("needs either", {}),
        ("needs either", {"tokenexp": "a", "separators": ["b"]}),
        ("mincharnum 0", {"tokenexp": "a", "mincharnum": 0}),
        ("mincharnum 2", {"separators": [""], "mincharnum": 2}),
        ("invalid pattern", {"separators": ["["]}),
    ],
)
def test_malformed_tokenizers(message, attributes):
    check_operator_error(message, "Tokenizer", TEXTS, **TOKENIZER | attributes)


def vectorizer(**changes):
    """Counts (1), (2), (1 2), (2 2) and (1 2 3)."""
    return {
        "mode": "TF",
        "min_gram_length": 1,
        "max_gram_length": 3,
        "max_skip_count": 0,
        "pool_int64s": [1, 2, 1, 2, 2, 2, 1, 2, 3],
        "ngram_counts": [0, 2, 6],
        "ngram_indexes": [0, 1, 2, 3, 4],
    } | changes


@pytest.mark.parametrize("mode", ["TF", "IDF", "TFIDF"])
@pytest.mark.parametrize(
    ("shortest", "longest", "skips"), [(1, 1, 2), (1, 3, 0), (2, 2, 1), (2, 3, 4)]
)
def test_counts_of_ngrams_match_ort(mode, shortest, longest, skips):
    attributes = vectorizer(
        mode=mode,
        min_gram_length=shortest,
        max_gram_length=longest,
        max_skip_count=skips,
        weights=[0.5, 2.0, 4.0, 8.0, 16.0],
    )
    check_against_ort("TfIdfVectorizer", models.sample(np.int32, 20, 30) % 4, **attributes)


def test_weights_follow_the_pool_and_not_the_output():
    attributes = vectorizer(
        mode="TFIDF",
        pool_int64s=None,
        pool_strings=[*"ab"],
        ngram_counts=[0],
        ngram_indexes=[2, 0],
        weights=[10.0, 100.0],
    )
    check_operator("TfIdfVectorizer", strings([*"abcb"]), expected=f32([200, 0, 10]), **attributes)


@pytest.mark.parametrize("shape", [(0,), (2, 0), (0, 3)])
def test_no_words_make_no_counts(shape):
    expected = np.zeros((*shape[:-1], 5), np.float32)
    check_operator("TfIdfVectorizer", np.zeros(shape, np.int64), expected=expected, **vectorizer())


def test_limits_on_ngrams_may_be_huge():
    attributes = vectorizer(max_gram_length=2**63 - 1, max_skip_count=2**63 - 1)
    check_operator("TfIdfVectorizer", [1, 2, 3, 2], expected=f32([1, 2, 2, 1, 1]), **attributes)


@pytest.mark.parametrize(
    ("message", "changes"),
    [
        ("n-grams of 0 to 3 words", {"min_gram_length": 0}),
        ("2-grams from 2 to 5", {"ngram_counts": [0, 2, 5]}),
        ("1-grams from 0 to 20", {"ngram_counts": [0, 20]}),
        ("same n-gram at 0 and at 1", {"pool_int64s": [1] * 9}),
        ("-1 in 'ngram_indexes'", {"ngram_indexes": [0, 1, 2, 3, -1]}),
        ("in 'ngram_indexes', but needs 5", {"ngram_indexes": [0]}),
        ("in 'weights'", {"mode": "IDF", "weights": [1.0]}),
        ("cannot look up int64", {"pool_int64s": None, "pool_strings": ["a"]}),
    ],
)
def test_malformed_vectorizers(message, changes):
    check_operator_error(message, "TfIdfVectorizer", [1, 2], **vectorizer(**changes))


@pytest.mark.parametrize("x", [TEXTS, np.int32([0, -3]), np.int64([2**40]), f32([0.5])])
@pytest.mark.parametrize("positive", [0, 1])
def test_hashes_match_ort(x, positive):
    check_against_ort("MurmurHash3", x, domain=MICROSOFT, seed=7, positive=positive)
