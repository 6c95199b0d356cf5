"""What differs between operating systems: paths, open files, encodings and Ctrl-C."""

import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest

import fastnn
from tests.pitfalls.interfaces import SMALL, Handle, examples, trained

LABELS = ["rosé", "Ωμέγα", "数字"]
FOLDER = "Mes données (数字) & [plus]"
# On Windows, Python reads files and writes to pipes in a code page that lacks most letters.
LEGACY = {"PYTHONIOENCODING": "cp1252", "PYTHONUTF8": "0"}
windows_only = pytest.mark.skipif(sys.platform != "win32", reason="needs a Windows console")


def command(*arguments, code=0):
    result = subprocess.run(
        # This warns of any text file that is opened in the system's encoding.
        [sys.executable, "-X", "warn_default_encoding", "-m", "fastnn", *map(str, arguments)],
        env=os.environ | LEGACY | {"PYTHONWARNINGS": "ignore,error::EncodingWarning"},
        capture_output=True,
        timeout=120,
    )
    assert result.returncode == code, result.stderr
    return result


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds `table.csv`, as Excel saves it, and `model.safetensors`, trained on that."""
    (folder := tmp_path_factory.mktemp("systems") / FOLDER).mkdir()
    rng = np.random.default_rng(0)
    rows = [f"{n % 3 + rng.normal(0, 0.05)},{rng.normal()},{LABELS[n % 3]}" for n in range(300)]
    text = "\r\n".join(["größe,λ,espèce", *rows, ""])
    (folder / "table.csv").write_bytes(text.encode("utf-8-sig"))
    command("train", folder / "table.csv", "-o", folder / "model.safetensors")
    return folder


def test_names_and_labels_survive_a_legacy_code_page(folder):
    model = fastnn.load(folder / "model.safetensors")
    assert model.columns == ("größe", "λ")
    shown = command("show", folder / "model.safetensors").stdout.decode()
    assert all(label in shown for label in LABELS)


def test_predictions_are_the_same_lines_in_a_pipe_and_in_a_file(folder):
    arguments = "predict", folder / "model.safetensors", folder / "table.csv"
    piped = command(*arguments).stdout.decode()
    command(*arguments, "-o", folder / "out.csv")
    lines = piped.splitlines()
    assert len(lines) == 301  # and not a blank one after each
    assert all(label in line for label, line in zip(LABELS, lines[1:], strict=False))
    assert (folder / "out.csv").read_bytes().decode("utf-8-sig").splitlines() == lines


def test_an_error_names_a_path_that_the_code_page_cannot_spell(folder):
    message = command("show", folder / "absent", code=1).stderr.decode("cp1252")
    assert "Mes données" in message
    assert "Traceback" not in message


def test_a_loaded_model_does_not_hold_its_file(tmp_path):
    original, (X, _) = trained(Handle).model, examples(SMALL)
    original.save(path := tmp_path / f"{FOLDER}.safetensors")
    loaded = fastnn.load(path)
    loaded.save(path)
    again = fastnn.load(path)
    path.unlink()
    np.testing.assert_array_equal(again.forward(X), original.forward(X))
    assert not os.listdir(tmp_path)


def in_own_console(code, folder):
    """Runs code with `console`, which reads and writes a Windows console that is its alone."""
    prelude = """
        import ctypes, msvcrt, sys, traceback
        kernel32 = ctypes.WinDLL("kernel32")
        console = open("CONOUT$", "w", encoding="utf-8")
    """
    result = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(prelude) + textwrap.dedent(code)],
        creationflags=subprocess.CREATE_NO_WINDOW,
        cwd=folder,
        capture_output=True,
        timeout=120,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.decode().strip()


@windows_only
def test_a_windows_console_shows_labels_and_a_progress_bar(folder):
    code = """
        from fastnn.cli import main
        sys.stdout = sys.stderr = console
        sys.excepthook = lambda *error: traceback.print_exception(*error, file=sys.__stderr__)
        for line in ("train table.csv --epochs 3 -o shown", "show shown"):
            try:
                main(line.split())
            except SystemExit as stop:
                print("exit", stop.code)
        console.flush()
        screen, count = ctypes.create_unicode_buffer(20_000), ctypes.c_ulong()
        handle = ctypes.c_void_p(msvcrt.get_osfhandle(console.fileno()))
        assert kernel32.ReadConsoleOutputCharacterW(handle, screen, 19_999, 0, ctypes.byref(count))
        sys.__stdout__.buffer.write(screen.value.encode())
    """
    screen = in_own_console(code, folder)
    assert screen.count("exit 0") == 2
    assert "rosé" in screen
    assert "Ωμέγα" in screen


@windows_only
def test_ctrl_c_in_a_windows_console_ends_an_epoch_of_many_minutes(folder):
    code = """
        import threading
        import numpy as np
        import fastnn

        model = fastnn.MLP([4, 2500, 2500, 3], n_threads=2)
        X, y = np.random.default_rng(0).normal(size=(3_000_000, 4)), np.arange(3_000_000) % 3
        before = model.weights[-1].copy()

        def press():
            while np.array_equal(model.weights[-1], before):
                threading.Event().wait(0.01)
            kernel32.GenerateConsoleCtrlEvent(0, 0)

        kernel32.SetConsoleCtrlHandler(None, False)  # A parent may have turned Ctrl-C off.
        threading.Thread(target=press).start()
        try:
            model.fit(X, y, 1, 64, fastnn.SGD(1e-6))
        except KeyboardInterrupt:
            print(np.isfinite(model.forward(X[:2])).all())
    """
    assert in_own_console(code, folder) == "True"
