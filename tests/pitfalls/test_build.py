import ast
import sys

import pytest

from fastnn import build_info
from fastnn.core import kernels
from tests.helpers import run_python


def test_importing_loads_only_numpy_and_the_standard_library():
    printed = run_python("""
        import sys
        before = set(sys.modules)
        import fastnn, fastnn.neuralnet
        new = [module for name, module in sys.modules.items() if name not in before]
        print({m.__name__.partition(".")[0] for m in new if getattr(m, "__file__", None)})
    """)
    allowed = {"fastnn", "numpy"} | (set() if build_info()["openmp"] else {"threadpoolctl"})
    assert ast.literal_eval(printed) - sys.stdlib_module_names <= allowed


@pytest.mark.parametrize("name", kernels.instruction_sets())
def test_the_environment_lowers_the_instruction_set(name):
    code = "import fastnn; print(fastnn.build_info()['instruction_set'])"
    assert run_python(code, FASTNN_ISA=name.upper()) == name


def test_an_unknown_instruction_set_is_refused():
    with pytest.raises(AssertionError, match="FASTNN_ISA must be one of scalar, "):
        run_python("import fastnn", FASTNN_ISA="mmx")
