"""Loaded before the helpers, so that their assertions explain themselves too."""

import pytest

pytest.register_assert_rewrite("tests.support.projects", "tests.support.lsp")
