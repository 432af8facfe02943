import numpy as np
import pytest

from tests.python.models import (
    ONE_OF_EACH_SIZE,
    check,
    check_operator,
    check_operator_error,
    floats,
    node,
    sample,
)


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
@pytest.mark.parametrize(
    ("shapes", "axis"),
    [
        ([(3,)], 0),
        ([(2, 3), (0, 3), (1, 3)], 0),
        ([(2, 1, 4), (2, 5, 4)], -2),
        ([(2, 3, 1)] * 9, 2),
        ([(0, 2), (0, 3)], 1),
        ([(1, 4, 200, 64), (1, 4, 1, 64)], 2),
    ],
)
def test_concat(shapes, axis, dtype):
    inputs = [sample(dtype, *shape, seed=i) for i, shape in enumerate(shapes)]
    check_operator("Concat", *inputs, axis=axis)


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize(
    "joins",
    [["a b"], ["a x a"], ["t a"], ["a b", "j0 x"], ["a b", "b a", "j1 j0"], ["a b", "j0 j0"]],
)
def test_concat_of_computed_values_that_may_be_written_in_place(joins, axis, dtype):
    nodes = [node("Neg", "x", "a"), node("Abs", "x", "b"), node("Transpose", "a", "t")]
    nodes += [node("Concat", parts, f"j{i}", axis=axis) for i, parts in enumerate(joins)]
    check(nodes, {"x": sample(dtype, 3, 3, 3)})
    check([*nodes, node("Neg", nodes[-1].output, "y")], {"x": sample(dtype, 3, 3, 3)})


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
@pytest.mark.parametrize(
    ("shape", "repeats"),
    [((), ()), ((3,), (1,)), ((2, 3), (0, 2)), ((2, 1, 3, 2), (2, 3, 1, 4)), ((9, 11), (20, 20))],
)
def test_tile(shape, repeats, dtype):
    check_operator("Tile", sample(dtype, *shape), np.array(repeats, np.int64))


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.parametrize("mode", ["DCR", "CRD"])
@pytest.mark.parametrize("block", [1, 2, 3])
@pytest.mark.parametrize("op_type", ["DepthToSpace", "SpaceToDepth"])
def test_blocks_move_between_depth_and_space(op_type, block, mode, dtype):
    check_operator(op_type, sample(dtype, 2, 36, 6, 12), blocksize=block, mode=mode, opset=28)


@pytest.mark.parametrize("dtype", [object, np.complex128])
def test_strings_and_the_widest_numbers_are_moved(dtype):
    x = np.arange(8).reshape(1, 4, 1, 2)
    x = x.astype(str).astype(object) if dtype is object else x * (1 + 2j)
    wide = x.reshape(2, 2, 2).transpose(0, 2, 1).reshape(1, 1, 2, 4)
    check_operator("DepthToSpace", x, blocksize=2, expected=wide)
    check_operator("SpaceToDepth", wide, blocksize=2, expected=x)
    check_operator("Tile", x, np.int64([2, 1, 1, 2]), expected=np.tile(x, [2, 1, 1, 2]))
    check_operator("Concat", x, x[:, :1], axis=1, expected=x[:, [0, 1, 2, 3, 0]])
    check_operator("Split", x, axis=1, num_outputs=2, output_count=2, expected=np.split(x, 2, 1))
    check_operator("Slice", x, *np.int64([[-1], [0], [1], [-2]]), expected=x[:, :0:-2])


def test_the_first_concat_joins_on_axis_one_by_default():
    x = floats(2, 3)
    check_operator("Concat", x, x, opset=1, expected=np.hstack([x, x]))


@pytest.mark.parametrize(
    ("message", "op_type", "inputs", "attributes"),
    [
        ("cannot join", "Concat", [floats(2, 3), floats(2, 4)], {"axis": 0}),
        ("cannot join", "Concat", [floats(2, 3), floats(3)], {"axis": 0}),
        ("axis 2", "Concat", [floats(2, 3)], {"axis": 2}),
        ("attribute 'axis'", "Concat", [floats(2)], {}),
        ("cannot repeat", "Tile", [floats(0), np.int64([-1])], {}),
        (r"shape \(2\)", "Tile", [floats(2, 2), np.int64([1])], {}),
        ("beyond 64 bits", "Tile", [floats(4), np.int64([2**62])], {}),
        ("blocks of 2", "DepthToSpace", [floats(1, 6, 2, 2)], {"blocksize": 2}),
        ("blocks of 2", "SpaceToDepth", [floats(1, 1, 2, 3)], {"blocksize": 2}),
        ("block size of 0", "SpaceToDepth", [floats(1, 1, 2, 2)], {"blocksize": 0}),
        ("mode 'RCD'", "DepthToSpace", [floats(1, 1, 1, 1)], {"blocksize": 1, "mode": "RCD"}),
    ],
)
def test_bad_inputs_are_refused(message, op_type, inputs, attributes):
    check_operator_error(message, op_type, *inputs, **attributes)
