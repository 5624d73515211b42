"""The headers and the library's exports against DyNet's list of signatures."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from binding import INCLUDE, LIBRARY, declarations
from operation_cases import CASES

HERE = Path(__file__).parent
SIGNATURES = [line.split("\t") for line in (HERE / "signatures.tsv").read_text().splitlines()]
NAMES = {name for _, name, _ in SIGNATURES}

# For each header with functions: its handle types, and the headers that a client gets with it.
CONTENTS = {
    "status": ("", ""),
    "init": ("DynetParams", ""),
    "dim": ("Dim", ""),
    "tensor": ("Tensor", "dim"),
    "devices": ("Device", ""),
    "param-init": ("ParameterInit", ""),
    "model": ("Parameter LookupParameter ParameterCollection", "devices dim param-init tensor"),
    "io": ("TextFileSaver TextFileLoader", "model"),
    "graph": ("ComputationGraph Expression", "tensor"),
    "training": ("Trainer", "model"),
    "expr": ("Expression", "devices dim graph model tensor"),
    "rnn-builder": ("RNNBuilder", "expr graph model"),
    "softmax-builder": ("SoftmaxBuilder", "expr graph model"),
}
HEADERS = CONTENTS | {"api": ("", " ".join(CONTENTS)), "define": ("", ""), "config": ("", "")}
COMPILERS = {"c": ["cc", "-std=c99"], "c++": ["c++", "-std=c++11"]}
DEFINITIONS = """
typedef char constants[DYNET_C_FALSE == 0 && DYNET_C_TRUE == 1 && DYNET_C_OK == 0 && DYNET_C_ERROR == -1 ? 1 : -1];
extern uint32_t word;
extern DYNET_C_BOOL word;
extern DYNET_C_STATUS word;
extern size_t length;
DYNET_C_EXTERN DYNET_C_EXPORT void own_function(void);
DYNET_C_API void own_function(void);
"""


def offered(header):
    return {header}.union(*(offered(included) for included in HEADERS[header][1].split()))


def test_the_headers_declare_exactly_dynets_functions():
    assert len(NAMES) == 328
    assert {path.name for path in (INCLUDE / "dynet_c").iterdir()} == {f"{header}.h" for header in HEADERS}
    for path in (INCLUDE / "dynet_c").iterdir():
        wanted = "".join(f"DYNET_C_STATUS {name}({listed});" for own, name, listed in SIGNATURES if own == path.name)
        assert declarations(path.read_text()) == declarations(wanted), path.name


@pytest.mark.parametrize("language", COMPILERS)
@pytest.mark.parametrize("header", HEADERS)
def test_a_header_compiles_alone_and_offers_what_dynets_does(header, language):
    lines = [f"#include <dynet_c/{header}.h>"] * 2
    lines += ["#ifdef DYNET_C_USE_CUDA", "#error this is a CPU build", "#endif", "extern int not_empty;"]
    if header != "config":
        lines.append(DEFINITIONS)
    for own in sorted(offered(header)):
        for handle in HEADERS[own][0].split():
            lines += [f"extern dynet{handle}_t *a{handle};", f"extern struct dynet{handle} *a{handle};"]
        for name, listed in [row[1:] for row in SIGNATURES if row[0] == f"{own}.h"]:
            lines.append(f"DYNET_C_STATUS (*to_{name})({listed}) = {name};")
            # C++ refuses this second declaration unless the header's has C linkage too.
            if language == "c++":
                lines.append(f'extern "C" DYNET_C_STATUS {name}({listed});')
    flags = ["-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only", f"-I{INCLUDE}", "-x", language, "-"]
    done = subprocess.run(COMPILERS[language] + flags, input="\n".join(lines) + "\n", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="reads ELF symbols")
def test_the_shared_library_exports_those_functions_and_nothing_else():
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", LIBRARY], text=True)
    assert {line.split()[-1] for line in symbols.splitlines()} == NAMES


def test_every_function_has_a_test_that_is_not_random():
    text = "".join(path.read_text() for path in HERE.glob("*.py") if "random_calls" not in path.name)
    quoted = set(re.findall(r'"(\w+)"', text))
    used = quoted | set(re.findall(r"\b(?:api\.|dynet)(\w+)", text)) | {"Apply" + case.name for case in CASES}
    # Tables of kinds reach their functions through templates.
    for before, after in re.findall(r'"(\w*)\{[^{}"]*\}(\w*)"', text):
        used |= {before + word + after for word in quoted}
    assert sorted(name for name in NAMES if name.removeprefix("dynet") not in used) == []
