"""Compiles exported C with a small driver, and runs it on rows."""

import shutil
import subprocess

import numpy as np
import pytest

FLAGS = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-O2"]
# Beyond what the docs promise: embedded projects often turn these on.
FLAGS += ["-Wconversion", "-Wdouble-promotion", "-Wshadow", "-Wmissing-prototypes"]
# Each one's compiler, and what runs its programs.
TOOLCHAINS = {
    "gcc": (["gcc"], []),
    "clang": (["clang"], []),
    "arm": (["aarch64-linux-gnu-gcc", "-static"], ["qemu-aarch64"]),
}
every_toolchain = pytest.mark.parametrize("toolchain", TOOLCHAINS)


def run_c(folder, code, toolchain="gcc", sources=()):
    """Compile `code` in `folder`, without a warning, and return the lines that it prints."""
    compiler, runner = TOOLCHAINS[toolchain]
    for tool in compiler[0], *runner:
        if shutil.which(tool) is None:
            pytest.skip(f"needs {tool}")
    (folder / "driver.c").write_text("#include <math.h>\n#include <stdio.h>\n" + code)
    program = folder / "driver.exe"
    build = [*compiler, *FLAGS, "driver.c", *sources, "-lm", "-o", program]
    for command in build, [*runner, program]:
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
        assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.splitlines()


def run_rows(folder, calls, X, toolchain="gcc"):
    """For each call, such as ("pump", "forward"), its results on the rows of X, in one program."""
    words = {"nan": "(double)NAN", "inf": "(double)INFINITY", "-inf": "-(double)INFINITY"}
    cells = ",\n".join(words.get(repr(x), repr(x)) for x in X.ravel().tolist())
    code = "".join(f'#include "{name}.c"\n' for name in dict(calls))
    code += f"static const double cells[] = {{{cells}}};\nint main(void) {{\n"
    for name, function in calls:
        real, count = "double" if "double" in function else "float", f"{name.upper()}_OUTPUTS"
        call = f"""{real} y[{count}]; {name}_{function}(x, y);
            for (int j = 0; j < {count}; j++) printf("%.17g ", (double)y[j]);"""
        code += f"""for (int row = 0; row < {len(X)}; row++) {{
            {real} x[{name.upper()}_INPUTS];
            for (int i = 0; i < {X.shape[1]}; i++) x[i] = ({real})cells[row * {X.shape[1]} + i];
            {call if "forward" in function else f'printf("%d ", {name}_{function}(x));'}
        }}
        puts("");
        """
    lines = run_c(folder, code + "}\n", toolchain)
    return [np.array(line.split(), float).reshape(len(X), -1) for line in lines]


def read_strings(folder, name, array, toolchain="gcc"):
    """An array of strings, as a program sees it that uses the exported file as a header."""
    code = f"""
        #define {name.upper()}_DECLARATIONS_ONLY
        #include "{name}.c"
        int main(void) {{
            for (size_t i = 0; i < sizeof {name}_{array} / sizeof(char *); i++) {{
                for (const char *c = {name}_{array}[i]; *c; c++) printf("%02x", (unsigned char)*c);
                puts("");
            }}
        }}
    """
    lines = run_c(folder, code.rstrip(" "), toolchain, [f"{name}.c"])
    return [bytes.fromhex(line).decode() for line in lines]
