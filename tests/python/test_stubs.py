import subprocess
import sys


def test_the_stubs_match_the_extension(tmp_path):
    command = [sys.executable, "-m", "mypy.stubtest", "dyngrad._native"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
