#!/usr/bin/env python3
"""Builds the Blender extension as a zip, with the engine inside."""

import argparse
import json
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

BLENDER_DIRECTORY = Path(__file__).resolve().parent
PROJECT_ROOT = BLENDER_DIRECTORY.parent.parent
MANIFEST = "blender_manifest.toml"
SYSTEMS = {"linux": "linux", "macosx": "macos", "win": "windows"}
MACHINES = {"x86_64": "x64", "amd64": "x64", "aarch64": "arm64", "arm64": "arm64"}


def get_platform(wheel: Path) -> str:
    """Returns Blender's name for the platform of a wheel, such as `linux-x64`."""
    tag = wheel.stem.split("-")[-1]
    platform_parts = [
        next((name for substring, name in names.items() if substring in tag), None) for names in (SYSTEMS, MACHINES)
    ]
    if not wheel.match("snowlay-*.whl") or not wheel.is_file() or None in platform_parts:
        sys.exit(f"error: {wheel} is not a wheel of snowlay for one of Blender's platforms")
    return "-".join(map(str, platform_parts))


def build_wheel(output_directory: Path) -> Path:
    command = [
        sys.executable,
        "-m",
        "pip",
        "wheel",
        "--no-deps",
        "--wheel-dir",
        str(output_directory),
        str(BLENDER_DIRECTORY.parent / "python"),
    ]
    if subprocess.run(command, check=False).returncode:
        sys.exit("error: the engine could not be built")
    return next(output_directory.glob("*.whl"))


def write_archive(wheels: list[Path], output_directory: Path) -> Path:
    platforms = sorted({get_platform(wheel) for wheel in wheels})
    version = wheels[0].name.split("-")[1]
    generated_fields = {
        "version": version,
        "platforms": platforms,
        "wheels": [f"./wheels/{wheel.name}" for wheel in wheels],
    }
    manifest = (BLENDER_DIRECTORY / "extension" / MANIFEST).read_text(encoding="utf-8")
    manifest += "".join(f"{key} = {json.dumps(value)}\n" for key, value in generated_fields.items())

    output_directory.mkdir(parents=True, exist_ok=True)
    path = output_directory / f"snowlay-{version}-{'-'.join(platforms)}.zip"
    temporary_path = path.with_suffix(".part")
    with zipfile.ZipFile(temporary_path, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.writestr(MANIFEST, manifest)
        for file in sorted([*(BLENDER_DIRECTORY / "extension").glob("*.py"), *PROJECT_ROOT.glob("LICENSE-*")]):
            archive.write(file, file.name)
        for wheel in wheels:
            archive.write(wheel, f"wheels/{wheel.name}", zipfile.ZIP_STORED)
    return temporary_path.replace(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheels", nargs="*", type=Path, help="a wheel for each platform; by default one is built here")
    parser.add_argument(
        "-o", "--output", type=Path, default=PROJECT_ROOT / "target/blender", help="the directory for the zip"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        print(write_archive(arguments.wheels or [build_wheel(Path(temporary_directory))], arguments.output))


if __name__ == "__main__":
    main()
