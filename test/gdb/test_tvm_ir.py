"""TVM's IR as text: it parses back to the same IR, and broken or enormous IR still prints."""

import json
import re
import sys
import time

import packages
import pytest
from debugger import ROOT, Debugger

RELEASES = [
    pytest.param(packages.TVM, id="newest"),
    pytest.param(packages.TVM_OLD, id="oldest", marks=pytest.mark.matrix),
]


class Program:
    def __init__(self, debugger):
        self.debugger = debugger
        listing = json.loads((debugger.folder / "objects.json").read_text())
        self.corpus, self.addresses = listing["corpus"], listing["addresses"]

    def text(self, name):
        return self.debugger.json(f"ml ir {self.addresses[name]:#x}")["text"]

    def line(self, name):
        return self.debugger.value(f"$ml({self.addresses[name]:#x})")

    def not_parsing_back(self, names):
        folder = self.debugger.folder
        texts = {name: self.text(name.removeprefix("flat ")) for name in names}
        (folder / "texts.json").write_text(json.dumps(texts))
        (folder / "failed.json").unlink(missing_ok=True)
        self.debugger("continue")
        return json.loads((folder / "failed.json").read_text())


@pytest.fixture(scope="module", params=RELEASES)
def program(request, tmp_path_factory):
    with Debugger(tmp_path_factory.mktemp("ir"), sys.executable) as debugger:
        debugger(f"set environment PYTHONPATH {request.param}")
        debugger.run("-B", ROOT / "test/fixtures/tvm_ir.py")
        errors = (debugger.folder / "program.err").read_text()
        assert debugger.stop.get("signal-name") == "SIGTRAP", errors
        yield Program(debugger)


def test_the_corpus_parses_back_to_equal_ir(program):
    failed = program.not_parsing_back(program.corpus)
    total = len(program.corpus)
    print(f"{total - len(failed)} of {total} parse back; these do not: {failed}")
    assert total >= 100
    assert len(failed) <= 0.05 * total, failed
    # The manual says why the parser cannot make what these two passes do.
    assert all(name.endswith(("/MakePackedAPI", "/SplitHostDevice")) for name in failed), failed


def test_what_the_parser_would_fold_and_what_is_named_once_parse_back(program):
    assert program.not_parsing_back(["unfolded", "shared_twice"]) == []
    assert program.text("shared_twice").count("+ 99") == 1


def test_packed_functions_parse_back_but_for_the_nesting_of_sequences(program):
    names = [name for name in program.corpus if name.endswith("/MakePackedAPI")]
    assert len(names) == 10
    assert program.not_parsing_back([f"flat {name}" for name in names]) == [
        "flat gpu/softmax/MakePackedAPI"  # It also has the annotation that the parser changes.
    ]


def test_the_text_hides_no_type_operand_or_character(program):
    names = ["mistyped", "one_bit", "same_operands", "wide_character"]
    assert program.not_parsing_back(names) == []


def test_attributes_are_fields(program):
    path = "functions[main].attrs[global_symbol]"
    module = program.addresses["relax/perceptron"]
    assert program.debugger.value(f'$ml_field({module:#x}, "{path}")') == '"main"'


def test_fragments_declare_what_they_do_not_bind(program):
    assert program.text("expression").splitlines() == [
        "x = T.int32()",
        "y = T.int32()",
        "(x + y) * (x - (y - x)) // 4",
    ]
    *declarations, loop, store = program.text("statement").splitlines()
    assert declarations[-1].startswith('out = T.Buffer((8,), "int32"')
    assert (loop, store) == ("for x in T.parallel(2, 8):", "    out[x] = x")
    assert program.text("type") == 'R.Tensor((T.int64(2), T.int64(3)), "float16")'
    assert "= R.permute_dims(x, axes=None)" in program.text("binding")
    assert re.fullmatch(r'R.const\(<tensor .*1000.*>, "float32"\)', program.text("large_constant"))


def test_one_line_forms(program):
    assert program.line("expression") == "(x + y) * (x - (y - x)) // 4"
    assert program.line("statement") == "for x in T.parallel(2, 8): out[x] = x"
    assert program.line("buffer") == "out"
    assert program.line("global") == "@main"
    assert program.line("binding") == "lv = R.permute_dims(x, axes=None)"
    assert program.line("relax/perceptron") == "IRModule(@main)"
    assert program.line("topi/tanh") == (
        'def main(data: T.Buffer((16, 32), "float16"), compute: T.Buffer((16, 32), "float16"))'
    )


def test_a_node_without_a_rule_prints_its_fields_in_place(program):
    assert "IndexMap(initial_indices=[x], final_indices=[x + 1]," in program.text("without_rule")


def test_names_are_distinct_and_harmless(program):
    assert program.line("same_names") == "x - x_1"
    assert program.text("same_names") == "x = T.int32()\nx_1 = T.int32()\nx - x_1"
    assert program.line("odd_names") == "__2J_ + for_"


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("null_child", r"None \+ x"),
        ("wild_child", r"<.*0x8.*> \+ x"),
        ("array_child", r'\["text"\] \+ x'),
        ("own_child", r"<cycle to \w+\.Add at 0x\w+>\)? \+ x"),
        ("cycle", r"T.attr\(\[x, \s*<cycle to tirx.AttrStmt at 0x\w+>"),
        ("ill_formed", r"def main\(\)"),
    ],
)
def test_broken_ir_prints(program, name, pattern):
    assert re.search(pattern, program.text(name))
    assert re.search(pattern, program.line(name))


def test_print_elements_lengthens_a_line_within_bounds(program):
    printed = f"-elements unlimited -- $ml({program.addresses['shared']:#x})"
    assert 9000 < len(program.debugger.value(printed)) <= 10_000


def test_deep_ir_prints_whole(program):
    assert program.text("chain").splitlines()[-1] == "x" + " + x_1" * 100_000
    text = program.text("nest")
    assert text.count("while x < x_1:") == 20_000
    assert text.endswith("\n<depth 20000> T.evaluate(x)")


def test_shared_ir_is_written_once(program):
    expression = program.text("shared")
    assert len(expression) < 100_000
    assert set(re.findall(r"shared\w*", expression)) == set(
        re.findall(r"^(shared\w*) = ", expression, re.MULTILINE)
    )
    statements = program.text("shared_statements")
    assert len(statements) < 2_000_000
    references = set(re.findall(r"<(shared\w*) again>", statements))
    assert references
    assert references == set(re.findall(r" (shared\w*):", statements))


@pytest.mark.parametrize("name", ["chain", "nest", "shared", "shared_statements", "wide"])
def test_one_line_is_short_and_quick_however_large_the_ir(program, name):
    program.line("expression")
    start = time.monotonic()
    line = program.line(name)
    assert time.monotonic() - start < 0.5
    assert line.endswith("...") and len(line) < 1000 and "\n" not in line
