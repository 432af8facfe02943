"""Reads a request for execution providers."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from redshank._environment import PROVIDERS

Providers = Sequence[str | tuple[str, Mapping[Any, Any]]]
ProviderOptions = Sequence[Mapping[Any, Any]]

# Names with their options, in order of preference.
Request = list[tuple[str, dict[str, str]]]


def read_providers(providers: Providers | None, options: ProviderOptions | None) -> Request:
    """Raises and warns as ONNX Runtime does. The warnings point at the caller's caller."""
    if providers is None:
        return []
    if not isinstance(providers, Sequence):
        raise ValueError("'providers' should be a sequence.")
    if isinstance(providers, str):
        providers = [providers]
    if options is not None:
        _check_options(providers, options)
        providers = [(str(name), entry) for name, entry in zip(providers, options, strict=True)]

    request: dict[str, dict[str, str]] = {}
    for name, entry in map(_with_options, providers):
        request.setdefault(name, {str(key): str(value) for key, value in entry.items()})

    known = PROVIDERS.values()
    for name in request:
        if name not in known:
            warnings.warn(
                f"Specified provider '{name}' is not in available provider names. "
                f"Available providers: '{', '.join(known)}'",
                stacklevel=3,
            )
    return [(name, entry) for name, entry in request.items() if name in known]


def _with_options(provider: object) -> tuple[str, Mapping[Any, Any]]:
    match provider:
        case str(name):
            return name, {}
        case (str(name), Mapping() as options):
            return name, options
    raise ValueError("'providers' values must be either strings or (string, dict) tuples.")


def _check_options(providers: Providers, options: ProviderOptions) -> None:
    if not isinstance(options, Sequence):
        raise ValueError("'provider_options' should be a sequence.")
    if len(providers) != len(options):
        raise ValueError(
            "'providers' and 'provider_options' should be the same length if both are given."
        )
    if not all(isinstance(provider, str) for provider in providers):
        raise ValueError(
            "Only string values for 'providers' are supported if 'provider_options' is given."
        )
    if not all(isinstance(entry, Mapping) for entry in options):
        raise ValueError("'provider_options' values must be dicts.")
