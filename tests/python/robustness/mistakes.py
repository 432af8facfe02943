"""The mistakes that a model or its inputs may have.

Each changes a sample in place and says what it did, or returns None if it does not apply.
"""

import numpy as np
from onnx import AttributeProto, numpy_helper

WRONG_NUMBERS = [0, -1, 2**40]
RARER_NUMBERS = [1, 2, 3, -2, 100, 2**31 - 1, 2**31, 2**62, 2**63 - 1, -(2**63)]
WRONG_REALS = [np.nan, np.inf, -np.inf, 1e-30]


def graphs_in(graph):
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from graphs_in(attribute.g)


def nodes_in(model):
    return [node for graph in graphs_in(model.graph) for node in graph.node]


def _wrong_number(random, *, real):
    rarer = RARER_NUMBERS + WRONG_REALS * 2 if real else RARER_NUMBERS
    return random.choice(WRONG_NUMBERS if random.random() < 0.6 else rarer)


def wrong_attribute(sample, random):
    kinds = AttributeProto.INT, AttributeProto.FLOAT
    attributes = [
        attribute
        for node in nodes_in(sample.model)
        for attribute in node.attribute
        if attribute.type in kinds or attribute.ints or attribute.floats
    ]
    if not attributes:
        return None

    attribute = random.choice(attributes)
    is_real = attribute.type in (AttributeProto.FLOAT, AttributeProto.FLOATS)
    number = _wrong_number(random, real=is_real)
    if listed := attribute.ints or attribute.floats:
        listed[random.randrange(len(listed))] = number
    else:
        setattr(attribute, "f" if is_real else "i", number)
    return f"{number} in the attribute {attribute.name}"


def rewired_input(sample, random):
    nodes = nodes_in(sample.model)
    readers = [node for node in nodes if node.input]
    if not readers:
        return None

    node = random.choice(readers)
    index = random.randrange(len(node.input))
    names = {name for each in nodes for name in [*each.input, *each.output, ""]}
    node.input[index] = random.choice(sorted(names - {node.input[index]}))
    return f"'{node.input[index]}' as input {index} of {node.op_type}"


def _change_a_tensor(sample, random, change):
    """Applies `change` to an array that is fed, an initializer or an attribute."""
    stored = [t for graph in graphs_in(sample.model.graph) for t in graph.initializer]
    stored += [a.t for node in nodes_in(sample.model) for a in node.attribute if a.HasField("t")]
    places = [*stored, *(name for name, x in sample.feed.items() if isinstance(x, np.ndarray))]
    if not places:
        return None

    place = random.choice(places)
    is_fed = isinstance(place, str)
    array = sample.feed[place] if is_fed else numpy_helper.to_array(place)
    changed = change(array) if array.size > 0 else None
    if changed is None:
        return None

    if is_fed:
        sample.feed[place] = changed
        for declared in sample.tensor_inputs():
            if declared.name == place:
                _redeclare(declared.type.tensor_type, changed.shape)
    else:
        place.CopyFrom(numpy_helper.from_array(changed, place.name))
    return f"'{place if is_fed else place.name}' of shape {changed.shape}"


def _redeclare(declared, shape):
    """Lets a tensor past the check of inputs, so that it is the operator that must cope."""
    if not declared.HasField("shape"):
        return
    is_fixed = all(axis.HasField("dim_value") for axis in declared.shape.dim)
    del declared.shape.dim[:]
    for size in shape:
        declared.shape.dim.add(dim_value=size if is_fixed else None)


def wrong_element(sample, random):
    number = None

    def change(array):
        nonlocal number
        if array.dtype.kind not in "fiu":
            return None
        number = _wrong_number(random, real=array.dtype.kind == "f")
        array = array.copy()
        with np.errstate(over="ignore"):
            array.flat[random.randrange(array.size)] = np.array(number).astype(array.dtype)
        return array

    where = _change_a_tensor(sample, random, change)
    return where and f"{number} in {where}"


def wrong_rank(sample, random):
    def change(array):
        fewer = [array.shape[1:], array.shape[:-1], (array.size,), ()]
        shapes = [shape for shape in fewer if len(shape) < array.ndim]
        return np.resize(array, random.choice([*shapes, (1, *array.shape), (*array.shape, 2)]))

    return _change_a_tensor(sample, random, change)


def _resize_an_axis(sample, random, sizes):
    def change(array):
        shape = list(array.shape) or [1]
        axis = random.choice([0, random.randrange(len(shape))])
        shape[axis] = random.choice(sizes(shape[axis]))
        return np.resize(array, shape)

    return _change_a_tensor(sample, random, change)


def no_rows(sample, random):
    return _resize_an_axis(sample, random, lambda _: [0])


def wrong_size(sample, random):
    return _resize_an_axis(sample, random, lambda size: [1, abs(size - 1), size + 1])


def truncation(sample, random):
    whole = sample.model.SerializeToString()
    sample.model = whole[: random.randrange(len(whole))]
    return f"only its first {len(sample.model)} bytes"


def changed_byte(sample, random):
    data = bytearray(sample.model.SerializeToString())
    offset = random.randrange(len(data))
    data[offset] ^= random.choice([1 << random.randrange(8), random.randrange(1, 256)])
    sample.model = bytes(data)
    return f"{data[offset]:#x} at byte {offset}"


# With their weights. Few truncations get past the reader.
MISTAKES = {
    wrong_attribute: 6,
    wrong_element: 6,
    rewired_input: 2,
    wrong_rank: 3,
    no_rows: 3,
    wrong_size: 2,
    changed_byte: 3,
    truncation: 1,
}
