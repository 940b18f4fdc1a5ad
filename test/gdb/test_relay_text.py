"""The IR of the releases with Relay: it parses back, and broken or enormous IR still prints."""

import json
import os
import re
import subprocess
import sys

import packages
import pytest
from debugger import ROOT, Debugger

HOST = ROOT / "test/fixtures/relay_corpus_host.py"
RELEASES = [
    pytest.param(packages.RELAY, id="0.16"),
    pytest.param(packages.RELAY_FIRST, id="0.9", marks=pytest.mark.matrix),
    pytest.param(packages.RELAY_LAST, id="0.19", marks=pytest.mark.matrix),
]


class Host:
    def __init__(self, debugger, release):
        self.debugger, self.release, self.folder = debugger, release, debugger.folder
        self.listing = json.loads((self.folder / "objects.json").read_text())

    def text(self, name, debugger=None):
        # Through a file, to keep megabytes of text out of MI.
        command = f"ml ir -json {self.listing['addresses'][name]}"
        (debugger or self.debugger)(f"pipe {command} | tail -n 1 >text.json")
        return json.loads((self.folder / "text.json").read_text())["text"]

    def line(self, name):
        return self.debugger.value(f"$ml({self.listing['addresses'][name]})")

    def failures(self, texts, judge=None):
        """Those that do not parse back: with the program's own TVM, or with the release `judge`."""
        verdict = self.folder / "failed.json"
        verdict.unlink(missing_ok=True)
        (self.folder / "texts.json").write_text(json.dumps(texts))
        if judge:
            environment = {**os.environ, "PYTHONPATH": str(judge)}
            subprocess.run(
                [sys.executable, "-B", HOST, "judge"], env=environment, cwd=self.folder, check=True
            )
        else:
            self.debugger("continue")
        failed = json.loads(verdict.read_text())
        print(f"{len(texts) - len(failed)} of {len(texts)} parse back; these do not: {failed}")
        return failed


@pytest.fixture(scope="module", params=RELEASES)
def host(request, tmp_path_factory):
    with Debugger(tmp_path_factory.mktemp("relay"), sys.executable) as debugger:
        debugger(f"set environment PYTHONPATH {request.param}")
        debugger("set environment OPENBLAS_NUM_THREADS 1")  # for a smaller core
        depth = 5000 if request.param == packages.RELAY else 100_000
        debugger.run("-B", HOST, "serve", depth)
        errors = (debugger.folder / "program.err").read_text()
        assert debugger.stop.get("signal-name") == "SIGTRAP", errors
        yield Host(debugger, request.param)


def test_relay_parses_back_live_and_from_a_core(host):
    names = host.listing["relay"]
    assert len(names) >= 50
    live = {name: host.text(name) for name in names}
    core = host.debugger.dump_core()
    with Debugger(host.folder, sys.executable, core) as debugger:
        assert {name: host.text(name, debugger) for name in names} == live
    core.unlink()
    assert host.failures(live) == ["operator/on_device"]  # The format has no literal for a device.


def test_temporaries_are_used_only_in_their_blocks(host):
    """TVM's parser does not check this: it keeps a temporary until the end of the text."""
    for name in host.listing["relay"]:
        depths = {}
        for line in host.text(name).splitlines():
            depth = len(line) - len(line.lstrip())
            depths = {number: at for number, at in depths.items() if at <= depth}
            depths.update(dict.fromkeys(re.findall(r"^ *%(\d+) = ", line), depth))
            assert set(re.findall(r"%(\d+)", line)) <= set(depths), f"{name}: {line}"


def test_a_changed_text_does_not_parse_back(host):
    changes = {
        "operator/twins": ("%x, %x_1)", "%x_1, %x)"),
        "operator/conv2d": ("strides=[2, 2]", "strides=[2, 1]"),
        "operator/weights": ("[1.5]", "[2.5]"),
        "control/shared_in_branch": ("add(%0, %0)", "add(%0, exp(%x))"),
    }
    texts = {name: host.text(name).replace(*change) for name, change in changes.items()}
    assert host.failures(texts) == list(changes)


@pytest.mark.matrix
def test_tir_and_relax_parse_back(host):
    texts = {name: host.text(name) for name in host.listing["script"]}
    # TVM 0.9 has an earlier parser, for other words.
    failed = host.failures(texts, packages.RELAY if host.release == packages.RELAY_FIRST else None)
    assert len(texts) >= 90
    # The parser gives strides to a buffer of type "auto" that has none.
    assert failed == ["te/sigmoid/StorageFlatten", "te/sigmoid/CommonSubexprElimTIR"]


@pytest.mark.parametrize(
    ("name", "line"),
    [
        (
            "function",
            "fn (%a: Tensor[(1, 8, 8, 3), uint8], %b: Tensor[(1, 8, 8, 3), uint8])"
            " { %0 = multiply(%a, %b); add(%0, %a) }",
        ),
        ("call", "nn.conv2d(%data, %weight, padding=[1, 1, 1, 1])"),
        ("op", "nn.conv2d"),
        ("args", "Array of 2 = {%data, %weight}"),
        ("global", "@main"),
        ("variable", "%data"),
        ("same_names", "subtract(%x, %x_1)"),
        ("odd_names", "add(%__2J, %if_)"),
        ("types", "fn [a](ref(a), Tensor[(n * 2, ?), int8]) -> ()"),
        ("constant", "meta[relay.Constant][0] /* ty=Tensor[(1, 2), float32] [[1.5, 0.1]] */"),
        ("mixed", "IRModule(@kernel, @main)"),
        ("producer", "source[1] + T.float32(1.0)"),
    ],
)
def test_one_line_forms(host, name, line):
    assert host.line(name) == line


def test_a_network_keeps_room_in_its_line_for_the_body(host):
    assert re.match(r"fn \(%data: .*, \.\.\.\) { nn\.softmax\(", host.line("network/resnet50"))


def test_attributes_are_keywords_and_harmless(host):
    assert "Conv2DAttrs(strides=[1, 1], padding=[1, 1, 1, 1], " in host.line("attrs")
    assert 'layout="\\u001b\\""' in host.text("odd_text")
    assert "=VirtualDevice(device_type=1, virtual_device_id=0)," in host.text("on_device")


def test_a_temporary_is_in_the_innermost_block_that_has_all_its_uses(host):
    assert host.text("scopes").splitlines() == [
        "free_var %x: float32;",
        "free_var %flag: float32;",
        "%0 = exp(%x);",
        "if (%flag) {",
        "  %1 = log(%x);",
        "  if (%flag) {",
        "    add(%1, %0)",
        "  } else {",
        "    %1",
        "  }",
        "} else {",
        "  %0",
        "}",
    ]


def test_tensor_commands_take_the_address_of_a_constant(host):
    (address,) = re.findall(r" at (0x\w+)", host.text("constant"))
    assert host.debugger.json(f"ml stats {address}")["max"] == 1.5


def test_statements_that_no_parser_takes(host):
    assert host.text("producers").splitlines()[-2:] == [
        'with T.realize(source[0:4], "local", T.bool(True)):',
        "    source[1] = T.float32(2.0)",
    ]


def test_types_and_spans_are_comments(host):
    assert "\n  exp(%x) /* ty=float32 */\n" in host.text("typed")
    assert host.text("spanned").endswith("exp(%x) /* span=layer \\u002a/ 1:3:7 */")


def test_a_module_of_two_dialects_has_each_in_its_own_text(host):
    text = host.text("mixed")
    assert re.search(r"def @kernel = {\n  @T.prim_func.*\n  def main\(source: T.Buffer", text)
    assert text.endswith("def @main(%x: float32) {\n  exp(%x)\n}")


def test_a_node_without_a_rule_prints_its_fields_in_place(host):
    assert "%0 = exp(%x);\n%1 = relay.QPartitionExpr(expr=%0);\n" in host.text("without_rule")


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("null_child", r"ref_read\(None\)"),
        ("wild_child", r"ref_read\(<.*0x8.*>\)"),
        ("array_child", r'ref_read\(\["text"\]\)'),
        ("own_child", r"ref_read\(<cycle to relay.RefRead at 0x\w+>\)"),
        ("cycle", r"<cycle to relay.\w+ at 0x\w+>"),
    ],
)
def test_broken_ir_prints(host, name, pattern):
    assert re.search(pattern, host.text(name))
    assert re.search(pattern, host.line(name))


def test_ill_formed_ir_is_marked(host):
    assert "let %y: float32 = %x;\nlet %y-malformed-ir: float32" in host.text("bound_twice")
    assert "free_var %y: float32;" in host.text("out_of_scope")


def test_deep_ir_prints_whole(host):
    last = host.listing["depth"] - 1
    ending = [f"%{last - 1} = negative(%{last - 2});", f"negative(%{last - 1})"]
    assert host.text("chain").splitlines()[-2:] == ending
    lines = host.text("lets").splitlines()
    assert (lines[1], lines[-2], len(lines)) == ("%0 = exp(%x);", f"let %v_{last} = %0;", last + 4)


def test_shared_ir_is_written_once(host):
    assert host.text("shared").count("add(") == 200
    assert host.text("nest").count("if (") == 200
    assert len(host.text("shared_type")) < 2_000_000


@pytest.mark.parametrize("name", ["chain", "lets", "shared", "nest", "shared_type", "wide"])
def test_one_line_is_short_however_large_the_ir(host, name):
    line = host.line(name)
    assert "..." in line and len(line) <= 200 and "\n" not in line
