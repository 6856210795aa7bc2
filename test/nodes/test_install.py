import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SOURCES = (
    "package.xml",
    "setup.py",
    "setup.cfg",
    "pyproject.toml",
    "resource",
    "launch",
    "config",
    "ctx_priming_ros",
)


@pytest.mark.parametrize("flags", [[], ["--symlink-install"]], ids=["copied", "symlinked"])
def test_a_colcon_build_runs_from_its_install_tree(ros, tmp_path, flags):
    pytest.importorskip("colcon_ros")
    source = tmp_path / "src/ctx_priming_ros"
    shutil.copytree(
        ROOT,
        source,
        symlinks=True,
        ignore=lambda at, names: set(names) - set(SOURCES) if Path(at) == ROOT else [],
    )
    subprocess.run([sys.executable, "-m", "colcon", "build", *flags], cwd=tmp_path, check=True)
    prefix = tmp_path / "install/ctx_priming_ros"
    assert (prefix / "share/ctx_priming_ros/launch/priming.launch.py").exists()
    assert os.access(prefix / "lib/ctx_priming_ros/train", os.X_OK)

    def sourced(*command):
        return [
            "bash",
            "-c",
            'source "$0" && exec "$@"',
            str(tmp_path / "install/local_setup.bash"),
            *map(str, command),
        ]

    where = sourced(
        sys.executable, "-c", "from ctx_priming_ros.io.rules_file import locate; print(locate('logo'))"
    )
    assert str(tmp_path) in subprocess.check_output(where, cwd="/", text=True)
    node = ros.run(sourced(prefix / "lib/ctx_priming_ros/likelihood", "--ros-args", "-p", "rules:=logo"))
    ros.until(lambda: "-> logo" in node.log)
