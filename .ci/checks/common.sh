# Shared by the checks, which the Makefile runs from the project's root in its environment.
set -euo pipefail

# build_variant NAME: builds the package into build/NAME/lib, as the environment variables say.
build_variant() {
    python setup.py --quiet build --build-base "build/$1" --build-lib "build/$1/lib"
}

# use_variant NAME: makes Python, and every Python that it starts, import that build.
use_variant() {
    export PYTHONPATH="$PWD/build/$1/lib:$PWD" PYTHONSAFEPATH=1 PYTEST_ADDOPTS="-o pythonpath="
}

# expect_build KEY VALUE PYTHON...: fails unless fastnn.build_info() says so.
expect_build() {
    "${@:3}" -c "import fastnn; info = fastnn.build_info(); assert str(info['$1']) == '$2', info"
}

# setting EXPRESSION: a value or a list from pyproject.toml, which is `toml`, with its `project`.
setting() {
    python -c "
import pathlib, tomllib
toml = tomllib.loads(pathlib.Path('pyproject.toml').read_text())
project = toml['project']
value = $1
print(*[value] if isinstance(value, str) else value, sep='\n')"
}
