"""The main tests have a JAX that is too old for snugfit.jax."""

import pytest

import snugfit.jax


def test_it_is_refused_by_its_version():
    with pytest.raises(snugfit.InputError, match=r"needs JAX 0\.12\.x, and this is 0\.9"):
        snugfit.jax.jit(abs)
