import json
from pathlib import Path

import numpy as np
import pytest

from redshank._files import write_json, write_npz


def test_a_failed_write_keeps_the_old_file_and_leaves_no_draft():
    path = Path("outputs.npz")
    path.write_text("old")

    with pytest.raises(ValueError, match="pickle"):
        write_npz(path, {"written": np.zeros(4), "refused": np.array([None])})

    assert path.read_text() == "old"
    assert list(Path().iterdir()) == [path]


def test_json_spells_what_is_not_a_number():
    path = Path("results.json")
    write_json(path, {"errors": (np.inf, np.nan, 0.5)})

    assert json.loads(path.read_text()) == {"errors": ["inf", "nan", 0.5]}
