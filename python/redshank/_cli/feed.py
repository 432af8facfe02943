"""Builds a model's inputs from `--input`, `--random` and `--dim`."""

from collections.abc import Mapping, Sequence

import numpy as np

from redshank import InferenceSession, NodeArg
from redshank._cli.images import Preparation
from redshank._cli.random_inputs import is_optional, open_dimensions, random_inputs
from redshank._cli.tensor_files import Feed, read_inputs
from redshank._cli.terminal import format_shape


def feed_for(
    session: InferenceSession,
    files: Sequence[str] | None,
    dims: Sequence[str] | None,
    *,
    random: bool,
    preparation: Preparation | None = None,
) -> Feed:
    widths, usual = _noted(session, "redshank.features."), _noted(session, "redshank.size.")
    inputs = [
        NodeArg(x.name, x.type, ["batch", widths[x.name]])
        if x.name in widths and not x.shape
        else x
        for x in session.get_inputs()
    ]
    return build_feed(inputs, files, dims, random=random, preparation=preparation, usual=usual)


def build_feed(
    declarations: Sequence[NodeArg],
    files: Sequence[str] | None,
    dims: Sequence[str] | None,
    *,
    random: bool,
    preparation: Preparation | None = None,
    usual: Mapping[str, int] | None = None,
) -> Feed:
    if dims and not random:
        raise ValueError("--dim sizes generated inputs, so it needs --random.")
    for declaration in declarations:
        if "sparse_" in declaration.type and not is_optional(declaration):
            raise ValueError(
                f"Input '{declaration.name}' is a {declaration.type}. The command line cannot "
                "give a sparse tensor: run the model from Python or C++."
            )

    feed = read_inputs(files or [], declarations, preparation or Preparation())
    missing = [declaration for declaration in declarations if declaration.name not in feed]
    if random:
        sizes = _sizes_in(feed, declarations) | _parse_dims(dims or [], declarations)
        return feed | random_inputs(missing, {**(usual or {}), **sizes})

    if required := [declaration for declaration in missing if not is_optional(declaration)]:
        wanted = ", ".join(f"'{item.name}' {format_shape(item.shape)}" for item in required)
        given = f" The files give {', '.join(map(repr, feed))}." if feed else ""
        raise ValueError(f"No value for {wanted}.{given} Use --input [NAME=]FILE or --random.")
    return feed


def _noted(session: InferenceSession, prefix: str) -> dict[str, int]:
    """The readers of other formats put the usual sizes of what they leave open in the metadata."""
    return {
        key.removeprefix(prefix): int(size)
        for key, size in session.get_modelmeta().custom_metadata_map.items()
        if key.startswith(prefix) and size.isdecimal()
    }


def _sizes_in(feed: Feed, declarations: Sequence[NodeArg]) -> dict[str, int]:
    """What the files say about open dimensions, so that generated inputs agree with them."""
    return {
        name: feed[declaration.name].shape[axis]
        for declaration in declarations
        if isinstance(feed.get(declaration.name), np.ndarray)
        and feed[declaration.name].ndim == len(declaration.shape)
        for axis, name in open_dimensions(declaration).items()
    }


def _parse_dims(dims: Sequence[str], declarations: Sequence[NodeArg]) -> dict[str, int]:
    known = dict.fromkeys(name for item in declarations for name in open_dimensions(item).values())
    sizes = {}
    for dim in dims:
        name, _, size = dim.rpartition("=")
        if not name or not size.isdecimal():
            raise ValueError(f"--dim '{dim}' is not of the form NAME=SIZE.")
        if name not in known:
            choices = ", ".join(map(repr, known)) or "none"
            raise ValueError(f"No dimension is called '{name}'. The model has {choices}.")
        sizes[name] = int(size)
    return sizes
