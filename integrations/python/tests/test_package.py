import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import snowlay


def test_the_keyword_types_match_the_engine():
    writer = runpy.run_path(str(Path(__file__).parents[1] / "write_keywords.py"))
    failure_message = f"a flag has changed; run {sys.executable} {writer['__file__']}"
    assert writer["OUTPUT_PATH"].read_text(encoding="utf-8") == writer["generate_source"](), failure_message


def test_the_stub_matches_the_engine(tmp_path):
    arguments = [sys.executable, "-m", "mypy.stubtest", "snowlay._engine"]
    result = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout


def test_every_public_name_exists_and_has_a_docstring():
    assert all(getattr(snowlay, name).__doc__ for name in snowlay.__all__)
    assert all(f"{name}: " in snowlay.cover.__doc__ for name in snowlay.options())


def test_the_documented_defaults_and_ranges_match_a_run(create_square):
    def simulate_depths(**settings):
        return (
            snowlay.Prepared([create_square(1), create_square(0.4, 0.3)], **settings)
            .settle(wind=1, detail=0.05)
            .sites.depths
        )

    documented_defaults = {name: option.default for name, option in snowlay.options().items() if option.default}
    assert {"material", "wind", "wind_from", "seed"} <= documented_defaults.keys()
    assert simulate_depths(**documented_defaults).tolist() == simulate_depths().tolist()
    assert snowlay.options()["aor"].range == (0, 90)


def test_the_command_has_its_version_exit_codes_and_does_not_import_numpy(run_command, start_script):
    assert run_command("--version").stdout == f"snowlay {snowlay.__version__}\n"
    assert run_command("cover", check=False).returncode == 2
    failed = run_command("inspect", "missing.glb", check=False)
    assert (failed.returncode, failed.stderr[:18]) == (1, "error: cannot read")
    assert start_script("import sys, snowlay.__main__; print('numpy' in sys.modules)").communicate()[0] == "False\n"


@pytest.mark.filterwarnings("ignore::snowlay.SnowlayWarning")
def test_the_examples_in_the_manual_run(scenes, tmp_path, monkeypatch):
    """Skips the examples that start a cluster."""
    page = (scenes.parent / "docs/python.md").read_text(encoding="utf-8")
    examples = [block.split("```")[0] for block in page.split("```python\n")[1:]]
    (tmp_path / "scenes").symlink_to(scenes)
    monkeypatch.chdir(tmp_path)
    exec("\n".join(example for example in examples if "Client" not in example), {})
    assert (tmp_path / "snowy.glb").is_file()
