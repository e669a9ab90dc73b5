from pathlib import Path

import numpy as np
import pytest

import snowlay
from snowlay import terrain


def test_fitted_keywords_reproduce_the_modelled_map(tmp_path: Path) -> None:
    elevations = np.tile(20.0 * np.arange(21), (21, 1))
    incline = terrain.from_heights(elevations, 100)
    terrain.from_heights(1.5 * np.exp(0.5e-3 * (elevations - 200)), 100).write(tmp_path / "depth.tif")
    fit = snowlay.calibrate(
        incline,
        tmp_path / "depth.tif",
        output=tmp_path / "fit.toml",
        wind=0,
        melt=0,
        snowfall_gradient_east=0,
        slide_model="repose",
        detail=100,
    )
    # Border cells are means over their inner halves, which biases the gradient by about 1%.
    assert fit.settings["snowfall_gradient"] == pytest.approx(0.5, abs=0.03)
    assert np.array_equal(snowlay.cover(incline, **fit.settings).depth_map().depths, fit.modelled.depths)
    assert np.array_equal(fit.residual.depths, fit.modelled.depths - fit.measured.depths)
    assert "snowfall-gradient = " in (tmp_path / "fit.toml").read_text()
