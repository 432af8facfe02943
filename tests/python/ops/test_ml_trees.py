import math
import operator
from statistics import NormalDist

import numpy as np
import pytest

from tests.python.models import assert_same, floats, one_node, run
from tests.python.ops.classical import (
    DOMAIN,
    check_ml,
    check_ml_error,
    f32,
    logistic,
    softmax,
    strings,
    tensor,
)

NAN, INF = math.nan, math.inf
TYPES = [np.float32, np.float64, np.int32, np.int64]
MODES = {
    "BRANCH_LEQ": operator.le,
    "BRANCH_LT": operator.lt,
    "BRANCH_GTE": operator.ge,
    "BRANCH_GT": operator.gt,
    "BRANCH_EQ": operator.eq,
    "BRANCH_NEQ": operator.ne,
}
EITHER_SIDE = f32([[-1], [1]])


def split(if_true, if_false, mode="BRANCH_LEQ", threshold=0.0, feature=0, nan_passes=False):
    """A branch. A leaf is a dict from targets to weights."""
    return if_true, if_false, mode, threshold, feature, nan_passes


def listed(trees, prefix="target"):
    """The attributes that describe trees by id."""
    nodes, votes = [], []

    def add(tree_id, tree, first):
        at = len(nodes)
        nodes.append([tree_id, at - first, 0, 0, "LEAF", 0.0, 0, 0])
        if isinstance(tree, dict):
            votes.extend((tree_id, at - first, *vote) for vote in tree.items())
        else:
            nodes[at][2:] = [add(tree_id, tree[0], first), add(tree_id, tree[1], first), *tree[2:]]
        return at - first

    for tree_id, tree in enumerate(trees):
        add(tree_id, tree, len(nodes))

    node_fields = "treeids nodeids truenodeids falsenodeids modes values featureids"
    names = [f"nodes_{name}" for name in [*node_fields.split(), "missing_value_tracks_true"]]
    names += [f"{prefix}_{name}" for name in ("treeids", "nodeids", "ids", "weights")]
    columns = [*zip(*nodes, strict=True), *zip(*votes, strict=True)]
    attributes = {name: list(column) for name, column in zip(names, columns, strict=True)}
    attributes["nodes_missing_value_tracks_true"] = [int(node[-1]) for node in nodes]
    for name in ("nodes_values", f"{prefix}_weights"):
        attributes[f"{name}_as_tensor"] = tensor(attributes.pop(name))
    return attributes


def leaf_of(tree, row):
    """Python compares integers with floats exactly."""
    while not isinstance(tree, dict):
        if_true, if_false, mode, threshold, feature, nan_passes = tree
        x = row[feature]
        tree = if_true if (nan_passes if math.isnan(x) else MODES[mode](x, threshold)) else if_false
    return tree


def predict(trees, x, targets, aggregate=sum):
    def row_scores(row):
        leaves = [leaf_of(tree, row) for tree in trees]
        votes = ([leaf[target] for leaf in leaves if target in leaf] for target in range(targets))
        return [aggregate(weights) if weights else 0 for weights in votes]

    return f32([row_scores(row) for row in x.tolist()]).reshape(-1, targets)


def random_trees(count, features, targets, depth=9):
    generator = np.random.default_rng(count)

    def grow(levels):
        if levels == 0 or generator.random() < 0.25:
            chosen = generator.permutation(targets)[: generator.integers(targets + 1)]
            return {int(target): generator.integers(-50, 50) / 8 for target in chosen}
        mode = str(generator.choice(list(MODES), p=[0.2, 0.2, 0.2, 0.2, 0.1, 0.1]))
        test = mode, generator.integers(-4, 5) / 2, int(generator.integers(features))
        return split(grow(levels - 1), grow(levels - 1), *test, generator.random() < 0.5)

    return [grow(depth) for _ in range(count)]


def rows_of(dtype, count, features):
    x = np.round(floats(count, features) * 3) / 2
    if np.dtype(dtype).kind == "f":
        x[floats(count, features, seed=1) > 1] = NAN
    return x.astype(dtype)


def awkward_values(dtype):
    if np.dtype(dtype).kind == "i":
        limits = np.iinfo(dtype)
        near = [limits.min + 1, -2, 0, 2, 2**24 + 1, min(2**53 + 1, limits.max - 1), limits.max - 1]
        return np.array([x + step for x in near for step in (-1, 0, 1)], dtype)

    largest = np.finfo(dtype).max
    near = np.array([0, 0.1, -0.1, 1.5, -1.5, 2**24], dtype)
    edges = np.array([-0.0, INF, -INF, NAN, -NAN, largest, -largest], dtype)
    return np.concatenate([near, np.nextafter(near, INF), np.nextafter(near, -INF), edges])


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("mode", MODES)
def test_every_comparison_is_exact_and_nan_goes_where_the_model_says(dtype, mode):
    sizes = [0.0, 1e-320, 0.1, float(f32(0.1)), 1.5, 2.0, 2**24 + 1, 2**31 - 1, 2**31, 2**53]
    sizes += [2**63, float(np.finfo(np.float32).max), 1e300, INF, NAN]
    tests = [(sign * float(x), nan) for x in sizes for sign in (1, -1) for nan in (False, True)]
    trees = [split({i: 1}, {i: 2}, mode, x, 0, nan) for i, (x, nan) in enumerate(tests)]
    x = awkward_values(dtype)[:, None]

    expected = predict(trees, x, len(trees))
    check_ml("TreeEnsembleRegressor", x, expected=expected, n_targets=len(trees), **listed(trees))


@pytest.mark.parametrize(
    ("dtype", "rows"), [*((np.float32, n) for n in (0, 1, 7, 15, 17)), *((t, 75) for t in TYPES)]
)
def test_rows_and_trees_that_do_not_fill_the_lanes(dtype, rows):
    trees, x = random_trees(11, 5, 3, depth=6), rows_of(dtype, rows, 5)

    check_ml("TreeEnsembleRegressor", x, expected=predict(trees, x, 3), **listed(trees))


@pytest.mark.parametrize("rows", [1, 12, 31, 1500])
def test_any_number_of_threads_gives_the_same_bits(rows):
    # Votes this uneven would show any change in the order of a sum.
    trees = [
        split({0: (-1) ** i * 1e15}, tree, "BRANCH_GT", -1.0, i // 2 % 20)
        for i, tree in enumerate(random_trees(400, 20, 2, depth=3))
    ]
    x = rows_of(np.float32, rows, 20)
    model = one_node("TreeEnsembleRegressor", x, domain=DOMAIN, **listed(trees))

    alone = run(*model, threads=1)
    for threads in (2, 3, 7):
        assert_same(run(*model, threads=threads), alone)


@pytest.mark.parametrize(
    ("name", "aggregate"), [("MIN", min), ("MAX", max), ("AVERAGE", lambda votes: sum(votes) / 4)]
)
@pytest.mark.parametrize("rows", [3, 40])
def test_aggregates_leave_out_trees_that_do_not_vote(name, aggregate, rows):
    trees, x = random_trees(4, 2, 3, depth=4), rows_of(np.float32, rows, 2)
    base = [1.0, 2.0, 3.0, 4.0]

    expected = predict(trees, x, 4, aggregate) + f32(base)
    settings = {"aggregate_function": name, "base_values": base, "n_targets": 4}
    check_ml("TreeEnsembleRegressor", x, expected=expected, **settings, **listed(trees))


@pytest.mark.parametrize(
    ("transform", "scores", "expected"),
    [
        ("LOGISTIC", [-200, 0.5], f32([0, logistic(0.5)])),
        ("LOGISTIC", [0.5], logistic([0.5])),
        ("SOFTMAX", [1000, 1001, 999], softmax([1, 2, 0])),
        ("SOFTMAX_ZERO", [1, 0, -2], np.insert(softmax([1, -2]), 1, 0)),
        ("SOFTMAX_ZERO", [0, 0], f32([0, 0])),
        ("PROBIT", [0, 0.5, 1, 2], f32([-INF, 0, INF, NAN])),
        ("PROBIT", [1e-30, 0.49, 0.975], f32([*map(NormalDist().inv_cdf, [1e-30, 0.49, 0.975])])),
    ],
)
def test_post_transform(transform, scores, expected):
    attributes = listed([dict(enumerate(scores))]) | {"post_transform": transform}

    check_ml("TreeEnsembleRegressor", f32([0]), expected=expected[None], rtol=2e-6, **attributes)


def test_ids_need_no_order_and_nodes_may_share_children():
    check_ml(
        "TreeEnsembleRegressor",
        f32([[1], [2], [3]]),
        expected=f32([[10], [20], [10]]),
        version=1,
        nodes_treeids=[9, 9, 9, 9],
        nodes_nodeids=[-5, 70, 3, 40],
        nodes_modes=["LEAF", "BRANCH_EQ", "LEAF", "BRANCH_EQ"],
        nodes_featureids=[-1, 0, 99, 0],
        nodes_values=[0.0, 1.0, 0.0, 3.0],
        nodes_truenodeids=[0, 3, 0, 3],
        nodes_falsenodeids=[0, 40, 0, -5],
        target_treeids=[9, 9, 9, 9],
        target_nodeids=[3, -5, 3, 70],
        target_ids=[0, 0, 0, 0],
        target_weights=[4.0, 20.0, 6.0, 1000.0],
    )


@pytest.mark.parametrize(
    ("weights", "settings", "scores"),
    [
        ([0.25, 0.75], {}, [[0.75, 0.25], [0.25, 0.75]]),
        ([0.25, 0.5], {"base_values": [0.25]}, [[0.5, 0.5], [0.25, 0.75]]),
        ([-0.5, 0.25], {}, [[0.5, -0.5], [-0.25, 0.25]]),
        ([-1, 2], {"post_transform": "LOGISTIC"}, logistic([[1, -1], [-2, 2]])),
        ([0, 0.25], {"post_transform": "LOGISTIC"}, logistic([[0, 0], [-0.25, 0.25]])),
    ],
)
def test_two_classes_may_share_one_score(weights, settings, scores):
    attributes = listed([split({0: weights[0]}, {0: weights[1]})], "class") | settings
    expected = [np.array([5, 7]), f32(scores)]

    check_classifier(expected, classlabels_int64s=[5, 7], **attributes)


def check_classifier(expected, **attributes):
    options = {"expected": expected, "output_count": 2, "rtol": 1e-6}
    check_ml("TreeEnsembleClassifier", EITHER_SIDE, **options, **attributes)


def test_two_classes_may_have_a_score_each():
    attributes = listed([split({0: 3, 1: 1}, {0: 1, 1: 1})], "class")
    expected = [np.array([5, 7]), f32([[3.5, 2], [1.5, 2]])]

    check_classifier(expected, classlabels_int64s=[5, 7], base_values=[0.5, 1.0], **attributes)


def test_the_first_of_the_best_classes_names_the_label():
    attributes = listed([split({1: 2, 2: 2}, {0: -1, 1: -2})], "class")
    expected = [strings(["b", "c"]), softmax([[0, 2, 2], [-1, -2, 0]])]

    check_classifier(
        expected, classlabels_strings=list("abc"), post_transform="SOFTMAX", **attributes
    )


def chain(dtype, modes, splits, **others):
    """TreeEnsemble's form of a tree whose node i gives i if its test passes, or else goes on."""
    count = len(modes)
    return {
        "version": 5,
        "tree_roots": [0],
        "nodes_modes": tensor(modes, np.uint8),
        "nodes_splits": tensor(splits, dtype),
        "nodes_featureids": [0] * count,
        "nodes_trueleafs": [1] * count,
        "nodes_truenodeids": list(range(count)),
        "nodes_falseleafs": [0] * (count - 1) + [1],
        "nodes_falsenodeids": list(range(1, count + 1)),
        "leaf_targetids": [0] * (count + 1),
        "leaf_weights": tensor(range(count + 1), dtype),
        "n_targets": 1,
    } | others


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_sets_of_members(dtype):
    x = np.array([[-INF], [-3], [-0.0], [1], [2], [2.5], [7], [8], [9], [INF], [NAN]], dtype)
    attributes = chain(
        dtype,
        [6, 3, 6, 6],
        [0, 8.5, 0, 0],
        membership_values=tensor([7, 0, -3, 7, INF, NAN, NAN, 2, 1, NAN], dtype),
        nodes_missing_value_tracks_true=[0, 0, 0, 1],
    )

    expected = np.array([[4], [0], [0], [3], [3], [4], [0], [4], [1], [0], [3]], dtype)
    check_ml("TreeEnsemble", x, expected=expected, **attributes)


def test_a_tree_may_be_deeper_than_any_stack():
    attributes = chain(np.float32, [0] * 100_000, range(100_000))
    del attributes["version"]

    actual = run(*one_node("TreeEnsemble", f32([[2.5], [1e9]]), domain=DOMAIN, **attributes))

    assert_same(actual, [f32([[3], [100_000]])])


@pytest.mark.parametrize(
    ("message", "changes"),
    [
        ("cycle in tree 0", {"nodes_falsenodeids": [0, 0, 0], "nodes_modes": ["BRANCH_LT"] * 3,
                             "nodes_truenodeids": [1, 2, 0]}),
        ("cycle through", {"nodes_modes": ["BRANCH_LT"] * 3, "nodes_truenodeids": [1, 2, 1],
                           "nodes_falsenodeids": [1, 2, 1]}),
        ("node 8, which tree 0 does not have", {"nodes_truenodeids": [8, 0, 0]}),
        ("node -1, which tree 0 does not have", {"target_nodeids": [1, -1]}),
        ("tree 3, which it does not have", {"target_treeids": [0, 3]}),
        ("two nodes with the id 1", {"nodes_nodeids": [0, 1, 1]}),
        ("feature -1", {"nodes_featureids": [-1, 0, 0]}),
        (r"feature 1, but its input has the shape \(2,1\)", {"nodes_featureids": [1, 0, 0]}),
        ("target 1, but has 1", {"target_ids": [0, 1], "n_targets": 1}),
        ("cannot have 0 targets", {"n_targets": 0}),
        ("unknown node mode 'BRANCH'", {"nodes_modes": ["BRANCH", "LEAF", "LEAF"]}),
        ("2 elements in 'nodes_featureids', but needs 3", {"nodes_featureids": [0, 0]}),
        ("2 elements in 'base_values'", {"base_values": [1.0, 2.0]}),
        ("both 'nodes_values' and", {"nodes_values": [0.0] * 3}),
    ],
)  # fmt: skip
def test_malformed_trees_by_id(message, changes):
    attributes = listed([split({0: 1}, {0: 2})]) | changes

    check_ml_error(message, "TreeEnsembleRegressor", EITHER_SIDE, **attributes)


@pytest.mark.parametrize(
    ("message", "changes"),
    [
        ("cycle through", {"nodes_falseleafs": [0, 0], "nodes_falsenodeids": [1, 0]}),
        ("leaf 3, but has 3", {"nodes_truenodeids": [0, 3]}),
        ("node 2, but has 2", {"tree_roots": [2]}),
        ("target -1", {"leaf_targetids": [0, -1, 0]}),
        ("unknown node mode 7", {"nodes_modes": tensor([0, 7], np.uint8)}),
        ("too few sets", {"nodes_modes": tensor([0, 6], np.uint8)}),
        ("too many sets", {"membership_values": tensor([1, NAN])}),
        ("unknown aggregate_function 4", {"aggregate_function": 4}),
    ],
)
def test_malformed_trees_by_position(message, changes):
    attributes = chain(np.float32, [0, 0], [0, 1], **changes)

    check_ml_error(message, "TreeEnsemble", EITHER_SIDE, **attributes)
