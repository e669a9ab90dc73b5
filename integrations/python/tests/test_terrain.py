import numpy as np
import pytest

import snowlay
from snowlay import terrain


def test_each_source_matches_the_command(run_command, scenes, tmp_path):
    raster, lines = tmp_path / "land.tif", scenes / "fell.geojson"
    terrain.diamond_square(resolution=33).write(raster)
    for arguments, generated in [
        (
            ["diamond-square", "--resolution=33", "--island", "--erode", "--max-error=2"],
            terrain.diamond_square(resolution=33, island=True, erode=True, max_error=2),
        ),
        (["contours", lines, "--cell=40"], terrain.contours(lines, cell=40)),
        (["heightmap", raster, "--sea-level=200"], terrain.heightmap(raster, sea_level=200)),
        (["planet", "--frequency=3"], terrain.planet(frequency=3)),
    ]:
        run_command("terrain", *arguments, "-o", tmp_path / "a.glb")
        generated.write(tmp_path / "b.glb")
        assert (tmp_path / "a.glb").read_bytes() == (tmp_path / "b.glb").read_bytes(), arguments[0]


def test_an_array_of_heights_keeps_its_position_and_gets_a_terrains_defaults():
    heights = np.ma.masked_array(np.outer(np.arange(5, 0, -1), np.ones(9)) / 10)
    heights[0, 0] = np.ma.masked
    slope = terrain.from_heights(heights, "50cm")
    assert np.array_equal(slope.heights, heights.filled(np.nan).astype(np.float32), equal_nan=True)
    vertices, _ = slope.mesh()
    assert vertices[vertices[:, 1].argmax(), 2] == -1
    assert np.ptp(vertices, axis=0) == pytest.approx((4, 0.4, 2))
    assert slope.trace(0, 0)[-1] == pytest.approx((0, -1, 0.1), abs=0.05)
    assert snowlay.cover(slope, depth=0.1).report["settings"]["edges"] == "open"
    assert snowlay.render(slope, width=32).png.startswith(b"\x89PNG")


def test_invalid_terrains_are_refused(tmp_path):
    with pytest.raises(snowlay.Error, match="infinite"):
        terrain.from_heights(np.full((3, 3), np.inf), 1)
    with pytest.raises(snowlay.Error, match="resolution"):
        terrain.diamond_square(resolution=100)
    with pytest.raises(TypeError, match="did you mean 'erode'"):
        terrain.diamond_square(eroded=True)
    with pytest.raises(FileNotFoundError):
        terrain.heightmap(tmp_path / "land.tif")
    terrain.diamond_square(resolution=5).write(tmp_path / "land.tif")
    with pytest.raises(snowlay.Error, match="will not overwrite"):
        terrain.heightmap(tmp_path / "land.tif").write(tmp_path / "land.tif")
