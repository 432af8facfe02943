"""Checks a request for execution providers. The answer is always the CPU."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from redshank._environment import CPU_PROVIDER

Providers = Sequence[str | tuple[str, Mapping[Any, Any]]]
ProviderOptions = Sequence[Mapping[Any, Any]]


def check_providers(providers: Providers | None, options: ProviderOptions | None) -> None:
    """Raises and warns as ONNX Runtime does. The warnings point at the caller's caller."""
    if providers is None:
        return
    if not isinstance(providers, Sequence):
        raise ValueError("'providers' should be a sequence.")
    if isinstance(providers, str):
        providers = [providers]
    if options is not None:
        _check_options(providers, options)

    for name in dict.fromkeys(map(_name_of, providers)):
        if name != CPU_PROVIDER:
            warnings.warn(
                f"Specified provider '{name}' is not in available provider names. "
                f"Available providers: '{CPU_PROVIDER}'",
                stacklevel=3,
            )


def _name_of(provider: object) -> str:
    match provider:
        case str(name) | (str(name), Mapping()):
            return name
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
