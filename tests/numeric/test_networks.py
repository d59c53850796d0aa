import os
import subprocess
import sys


def test_telemetry_is_disabled_before_onnx_runtime_is_imported(tmp_path):
    """A stub of `onnxruntime` prints the variable that it sees when it is imported."""
    (tmp_path / "onnxruntime.py").write_text(
        "import os\nprint(os.environ.get('ORT_DISABLE_TELEMETRY'))\nInferenceSession = object\n"
    )
    env = {name: value for name, value in os.environ.items() if not name.startswith("ORT_")}
    command = [sys.executable, "-c", "import dyelot.photos.palettes.extract"]
    done = subprocess.run(
        command, env=env, cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert done.stdout == "1\n"
