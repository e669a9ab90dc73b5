"""Checks snowlay's USD with Pixar's library: its validators find no errors, and the geometry equals the glTF's.

Usage: check_with_pixar.py SNOWLAY. It needs the packages of requirements.txt.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pxr import Sdf, Usd, UsdGeom, UsdShade, UsdValidation

from gltf_triangles import Array, Glb, transform_triangles

YARD = Path(__file__).with_name("yard.usda")
CABIN = Path(__file__).parents[2] / "scenes/cabin.obj"
SNOW_MATERIAL = "snowlay_snow"
COMMON_FLAGS = ["--depth", "10cm", "--max-sites", "20000", "--quiet"]
# Single precision rounds a coordinate of 10 m by 1 µm. Pixar does not normalise a half-precision orientation.
BOUNDS_TOLERANCE = 1e-4
RELATIVE_TOLERANCE = 1e-3


def iter_triangles(root: Usd.Prim, matrix: Array, material_name: str | None, time: float) -> Iterator[Array]:
    """Yields the triangles at and below `root`, whose parent has the transform `matrix`."""
    if xformable := UsdGeom.Xformable(root):
        matrix = matrix @ np.array(xformable.GetLocalTransformation(time)).T
    if instancer := UsdGeom.PointInstancer(root):
        prototypes = [root.GetStage().GetPrimAtPath(path) for path in instancer.GetPrototypesRel().GetTargets()]
        indices = np.array(instancer.GetProtoIndicesAttr().Get(time))
        mask = instancer.ComputeMaskAtTime(time) or [True] * len(indices)
        transforms = instancer.ComputeInstanceTransformsAtTime(time, time, instancer.ExcludeProtoXform)
        for index, transform in zip(indices[mask], transforms, strict=True):
            yield from iter_triangles(prototypes[index], matrix @ np.array(transform).T, material_name, time)
        return
    if mesh := UsdGeom.Mesh(root):
        material, _ = UsdShade.MaterialBindingAPI(root).ComputeBoundMaterial()
        if material_name is None or (material and material.GetPrim().GetName() == material_name):
            ends = np.cumsum(mesh.GetFaceVertexCountsAttr().Get(time))
            faces = np.split(np.array(mesh.GetFaceVertexIndicesAttr().Get(time)), ends[:-1])
            fans = [(face[0], face[last - 1], face[last]) for face in faces for last in range(2, len(face))]
            points = np.array(mesh.GetPointsAttr().Get(time), np.float64)
            yield transform_triangles(points[np.array(fans)], matrix)
    for child in root.GetFilteredChildren(Usd.TraverseInstanceProxies()):
        yield from iter_triangles(child, matrix, material_name, time)


def read_triangles(stage: Usd.Stage, material_name: str | None, time: float) -> Array:
    """Returns the triangles of one material, or of all, in metres with Y up."""
    matrix = np.diag([*[UsdGeom.GetStageMetersPerUnit(stage)] * 3, 1.0])
    if UsdGeom.GetStageUpAxis(stage) == UsdGeom.Tokens.z:
        matrix = matrix[[0, 2, 1, 3]] * np.array([[1], [1], [-1], [1]])
    return np.concatenate(list(iter_triangles(stage.GetPseudoRoot(), matrix, material_name, time)))


def compute_volume(triangles: Array) -> float:
    return float(np.linalg.det(triangles - triangles.mean(axis=(0, 1))).sum() / 6)


def compute_bounds(triangles: Array) -> Array:
    return np.array([triangles.min(axis=(0, 1)), triangles.max(axis=(0, 1))])


def open_valid_stage(path: Path) -> Usd.Stage:
    stage = Usd.Stage.Open(str(path))
    context = UsdValidation.ValidationContext(UsdValidation.ValidationRegistry().GetOrLoadAllValidators())
    errors = [error.GetMessage() for error in context.Validate(stage)]
    assert not errors, f"{path.name}: {errors}"
    return stage


def run_cover(binary: str, scene: Path, output: Path, flags: list[str]) -> Path:
    subprocess.run([binary, "cover", scene, "-o", output, *COMMON_FLAGS, *flags], check=True)
    return output


def check_snow(binary: str, scene: Path, stem: Path, flags: list[str]) -> None:
    expected = Glb(run_cover(binary, scene, stem.with_suffix(".glb"), flags)).read_triangles(SNOW_MATERIAL)
    for suffix in (".usda", ".usdc", ".usdz"):
        output = run_cover(binary, scene, stem.with_suffix(suffix), flags)
        stage = open_valid_stage(output)
        actual = read_triangles(stage, SNOW_MATERIAL, stage.GetStartTimeCode())
        bounds_error = np.abs(compute_bounds(actual) - compute_bounds(expected)).max()
        volume_error = abs(compute_volume(actual) / compute_volume(expected) - 1)
        print(f"{output.name}: bounds differ by {bounds_error:.1e} m, and the volume by {volume_error:.1e}")
        assert len(actual) == len(expected), f"{len(actual)} triangles, expected {len(expected)}"
        assert bounds_error < BOUNDS_TOLERANCE
        assert volume_error < RELATIVE_TOLERANCE


def check_reading(binary: str, directory: Path) -> None:
    """A package holds snowlay's reading of the stage, here of a crate that Pixar's library wrote."""
    crate = directory / "pixar.usdc"
    Sdf.Layer.FindOrOpen(str(YARD)).Export(str(crate))
    source, package = (
        Usd.Stage.Open(str(crate)),
        open_valid_stage(run_cover(binary, crate, directory / "read.usdz", [])),
    )
    package.GetPrimAtPath("/Scene/snowlay").SetActive(False)
    expected, actual = (read_triangles(stage, None, source.GetStartTimeCode()) for stage in (source, package))
    assert len(actual) == len(expected), f"{len(actual)} triangles, expected {len(expected)}"
    assert np.abs(compute_bounds(actual) - compute_bounds(expected)).max() < BOUNDS_TOLERANCE
    assert abs(compute_volume(actual) / compute_volume(expected) - 1) < RELATIVE_TOLERANCE


def check_animation(binary: str, directory: Path) -> None:
    """The snow on the shelter that rises by 2 m rises with it."""
    stage = open_valid_stage(run_cover(binary, YARD, directory / "animated.usda", ["--split", "object"]))
    start, end = (read_triangles(stage, SNOW_MATERIAL, time) for time in (1, 5))
    assert set(np.round(end - start, 4)[..., 1].ravel()) == {0, 2}


def check_frames(binary: str, directory: Path) -> None:
    """The time samples of a snowfall equal its numbered files."""
    flags = ["--frames", "4"]
    stage = open_valid_stage(run_cover(binary, CABIN, directory / "frames.usdc", flags))
    run_cover(binary, CABIN, directory / "frame_#.glb", flags)
    assert (stage.GetStartTimeCode(), stage.GetEndTimeCode()) == (1, 4)
    for frame in (1, 2, 4):
        expected = Glb(directory / f"frame_{frame}.glb").read_triangles(SNOW_MATERIAL)
        assert np.abs(read_triangles(stage, SNOW_MATERIAL, frame) - expected).max() < BOUNDS_TOLERANCE


def check_names(binary: str, directory: Path) -> None:
    name = '1 "é") { def "X" (references = @x.usda@) {} } \\n'
    scene = directory / "names.obj"
    scene.write_text(f"o {name}\nv 0 0 0\nv 0 0 1\nv 1 0 0\nf 1 2 3\n", encoding="utf-8")
    for suffix in (".usda", ".usdc"):
        stage = open_valid_stage(run_cover(binary, scene, scene.with_suffix(suffix), ["--split", "object"]))
        assert {name, f"Snow on {name}"} <= {prim.GetMetadata("displayName") for prim in stage.Traverse()}


def main() -> None:
    binary = sys.argv[1]
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        check_snow(binary, YARD, directory / "yard", [])
        check_snow(binary, YARD, directory / "shared", ["--share-instances"])
        check_snow(binary, CABIN, directory / "cabin", [])
        check_snow(binary, directory / "yard.glb", directory / "from_gltf", ["--share-instances"])
        check_reading(binary, directory)
        check_animation(binary, directory)
        check_frames(binary, directory)
        check_names(binary, directory)


if __name__ == "__main__":
    main()
