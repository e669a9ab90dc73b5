"""Covers, inspects and renders scenes."""

import json
import os
from collections.abc import Sequence
from concurrent.futures import Executor
from typing import Any, Protocol, TypeAlias, Unpack

from numpy.typing import ArrayLike

from . import _engine, _options, keywords
from ._dispatch import Client
from ._options import FilePath, Progress, document_options, format_flags
from ._parts import Part, Polyline, assemble_scene
from ._results import Cover, Picture, Settled, render_image
from ._tiles import simulate_tiles
from ._warnings import warn
from .terrain import Terrain


class HasMesh(Protocol):
    """Anything with vertices and faces, such as a mesh of trimesh."""

    @property
    def vertices(self) -> ArrayLike: ...
    @property
    def faces(self) -> ArrayLike: ...


Scene: TypeAlias = FilePath | Terrain | HasMesh | Sequence[HasMesh | Polyline] | ArrayLike


def _convert_item(mesh: Any) -> Part | Polyline:
    if isinstance(mesh, Part | Polyline):
        return mesh
    if not hasattr(mesh, "vertices") or not hasattr(mesh, "faces"):
        raise TypeError("a scene is a path, a terrain, vertices followed by faces, or meshes that have both")
    return Part(mesh.vertices, mesh.faces)


def _collect_items(scene: Any, faces: ArrayLike | None) -> list[Part | Polyline] | None:
    """Returns the meshes and curves of `scene`, or `None` for a file or a terrain."""
    if faces is not None:
        if isinstance(faces, str | os.PathLike):
            raise TypeError(f"the second argument is for faces; write output={os.fspath(faces)!r}")
        return [Part(scene, faces)]
    if isinstance(scene, str | os.PathLike | Terrain):
        return None
    return [_convert_item(mesh) for mesh in (scene if isinstance(scene, Sequence) else [scene])]


def _open_scene(scene: Any, faces: ArrayLike | None, settings: _engine.Settings) -> _engine.Scene:
    if (items := _collect_items(scene, faces)) is not None:
        return assemble_scene(items, settings)
    return scene._terrain.scene(settings) if isinstance(scene, Terrain) else _engine.Scene.open(scene, settings)


@document_options("cover")
def cover(
    scene: Scene,
    faces: ArrayLike | None = None,
    *,
    output: FilePath | None = None,
    config: FilePath | None = None,
    executor: Client | Executor | None = None,
    progress: Progress | None = None,
    **settings: Unpack[keywords.Settings],
) -> Cover:
    """Lays snow on a scene. Ctrl-C stops it, and the GIL is released during the run.

    A length is a number of metres, or text such as "20cm". Angles are in degrees. With `output` or `executor`, a scene
    that outgrows memory is simulated in tiles.

    Args:
        scene: A scene's or raster's file, a terrain, a list of `Part`s and `Polyline`s, or vertices of shape (n, 3).
        faces: The triangles of those vertices, of shape (m, 3).
        output: Where to write the scene with its snow: .glb, .gltf or .obj. It is checked before the run.
        config: A TOML file or an earlier report, whose settings the keywords override.
        executor: A Dask client, or an executor of `concurrent.futures`, to simulate the tiles. Its workers need
            snowlay, and no disk in common with this process. Each task uses one thread, or as many as `threads` says.
        progress: Receives the finished fraction and the current activity at 20 Hz. If it raises, the run stops.

    Raises:
        Error: A setting or the scene cannot be used.
        OSError: A file cannot be read or written.
    """
    engine_settings = _options.build_settings(settings, config)
    engine_scene = _open_scene(scene, faces, engine_settings)
    if output is not None:
        engine_scene.check_output(output)
    paths = (scene if isinstance(scene, str | os.PathLike) else None, output)
    run = _engine.start_cover(
        engine_scene, engine_settings, output is not None or executor is not None, paths, progress
    )
    if isinstance(run, _engine.TiledRun):
        if executor is not None and isinstance(scene, Terrain):
            raise _engine.Error("`executor` cannot send a terrain to its workers; write it to a file, and pass that")
        simulate_tiles(run, executor, _collect_items(scene, faces), progress)
    snow = Cover(run)
    if output is not None:
        snow.write(output)
        if isinstance(run, _engine.TiledRun):
            run.make_tiles_temporary()
    return snow


class Prepared:
    """A scene on which snow can be settled many times. Each run has the same result as `cover`.

    It is read and its BVH is built once. A run also reuses the sites and exposure of the one before, as far as its
    settings allow: changing `aor` is cheap, and changing `depth` is not.

    The arguments are those of `cover`, and the settings are the defaults of each run. Those that define the scene,
    such as `unit`, `up`, `ground`, `only` and `paint`, cannot be changed later.
    """

    def __init__(
        self,
        scene: Scene,
        faces: ArrayLike | None = None,
        *,
        config: FilePath | None = None,
        **settings: Unpack[keywords.Settings],
    ) -> None:
        self._config_settings, self._keywords = _options.build_settings({}, config), settings
        engine_settings = self._merge_settings({})
        self._prepared = _engine.Prepared(_open_scene(scene, faces, engine_settings), engine_settings)

    def settle(self, *, progress: Progress | None = None, **settings: Unpack[keywords.Settings]) -> Settled:
        """Simulates the snow, and returns its sites and report without meshing it."""
        report, sites = self._prepared.settle(self._merge_settings(settings), progress)
        return Settled(report, lambda: sites)

    def cover(self, *, progress: Progress | None = None, **settings: Unpack[keywords.Settings]) -> Cover:
        """Simulates the snow and meshes it."""
        return Cover(self._prepared.cover(self._merge_settings(settings), progress))

    def write_sky_map_template(self, output: FilePath) -> None:
        """Draws the scene from above as a .png file, in the frame over which `sky_map` is stretched."""
        self._prepared.write_sky_map_template(output)

    def _merge_settings(self, settings: keywords.Settings) -> _engine.Settings:
        return _options.build_settings({**self._keywords, **settings}, base=self._config_settings)


def inspect(scene: Scene, faces: ArrayLike | None = None, **settings: Unpack[keywords.Settings]) -> dict[str, Any]:
    """Returns the size, objects, materials and default depth of a scene, as `cover` reads it with `settings`."""
    engine_settings = _options.build_settings(settings)
    engine_scene = _open_scene(scene, faces, engine_settings)
    warn(engine_scene.warnings())
    inspection_json, hints = engine_scene.inspect(engine_settings)
    return {**json.loads(inspection_json), "hints": [str(hint) for hint in hints]}


@document_options("view")
def render(
    scene: Scene | Cover,
    output: FilePath | None = None,
    *,
    unit: float | str | None = None,
    up: str | None = None,
    asset_root: FilePath | None = None,
    camera: str | Sequence[float] | None = None,
    threads: int | None = None,
    **view: Unpack[keywords.View],
) -> Picture:
    """Renders a scene in winter daylight, with any snow that it has.

    Args:
        scene: A result of `cover`, a file, a terrain, or a `Part` or a list of them.
        output: A .png file to write the image to.
        unit, up, asset_root, camera, threads: As for `cover`, whose result stores them.
    """
    scene_keywords = {"unit": unit, "up": up, "asset_root": asset_root, "camera": camera, "threads": threads}
    if isinstance(scene, Cover):
        if camera is not None:
            raise TypeError("the result of `cover` is drawn from its own camera; pass camera to `cover`")
        if threads is not None:
            raise TypeError("the result of `cover` is drawn on its own threads; pass threads to `cover`")
        return scene.render(output, **view)
    if isinstance(scene, str | os.PathLike):
        arguments = [*format_flags("view", view), *format_flags("cover", scene_keywords), "--", os.fspath(scene)]
        return render_image(output, lambda path: warn(_engine.render([f"--output={os.fspath(path)}", *arguments])))
    settings = _options.build_settings(scene_keywords)
    return render_image(
        output, lambda path: _open_scene(scene, None, settings).render(path, format_flags("view", view), settings)
    )
