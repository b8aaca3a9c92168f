import os
import pathlib
import shutil
import subprocess
import sys
import zipfile

ROOT = pathlib.Path(__file__).parents[1]


def test_the_wheel_is_typed_and_runs_outside_the_checkout(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT / "nge", source / "nge")
    for name in "setup.py", "pyproject.toml", "requirements.txt", "README.md", "MANIFEST.in":
        shutil.copy(ROOT / name, source)
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", source], check=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(site)
    assert (site / "nge/py.typed").exists()
    flags = ["--train_steps=2", "--train_graphs=1", "--validation_graphs=1", "--test_lengths=5"]
    command = [sys.executable, "-m", "nge.examples.run", "--algorithms=bfs", *flags]
    subprocess.run(command, cwd=tmp_path, env=os.environ | dict(PYTHONPATH=str(site)), check=True)
    assert len(list(tmp_path.glob("runs/*/results.json"))) == 1
