"""Programs that are built for ONNX Runtime, run on it and on Redshank's C ABI.

The C++ headers and libraries come from conda-forge, through micromamba.
"""

import functools
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import onnx
import pytest
from onnx import numpy_helper

import redshank
from tests.clients.environments import python_with

ROOT = Path(__file__).parents[2]
SOURCES = Path(__file__).parent / "cpp"
LIBRARY = redshank.library_path()
OLD, NEW = "1.15.1", "1.24.2"

SCENARIOS = {
    "sessions": "introspection options free_dimensions initializers binding errors termination "
    "logging profiling host_threads optimized_model asynchronous devices",
    "values": "strings sequences maps optionals memory packed shapes sparse_formats sparse_runs",
    "operators": "kernels arities overloads strings failures libraries shape_rules mixed_types",
}
NEEDS_NEW = {"asynchronous", "devices", "packed", "shapes", "shape_rules", "mixed_types"}

HEADER = '<ir_version: 8, opset_import: ["": 17, "ai.onnx.ml": 3]>'
CUSTOM = '<ir_version: 8, opset_import: ["": 17, "com.microsoft": 1, "org.example": 1]>'
WEIGHTED = "<float[2,2] w = {1, 2, 3, 4}> { y = MatMul(x, w) }"
MODELS = {
    "affine": f"{HEADER} g (float[batch,2] x) => (float[batch,2] y) {WEIGHTED}",
    "overridable": f"{HEADER} g (float[n,2] x, float[2,2] w) => (float[n,2] y) {WEIGHTED}",
    "foldable": f"""{HEADER} g (float[n,2] x) => (float[n,100] y)
        <float[2,100] w = {{{", ".join(map(str, range(200)))}}}>
        {{ v = Neg(w) y = MatMul(x, v) }}""",
    "double": f"{HEADER} g (float[n,2] x) => (float[n,2] y) {{ y = Add(x, x) }}",
    "strings": f"{HEADER} g (string[n] x) => (string[m] y) {{ y = Concat<axis = 0>(x, x) }}",
    "sequence": f"{HEADER} g (seq(float[n]) x) => (seq(float[n]) y) {{ y = SequenceErase(x) }}",
    "optional": f"{HEADER} g (optional(float[1]) x) => (optional(float[1]) y) {{y = Identity(x)}}",
    "zip_map": f"""{HEADER} g (float[n,2] x) => (seq(map(string, float)) y) {{
        y = ai.onnx.ml.ZipMap<classlabels_strings = ["zebra", "ant"]>(x) }}""",
    "vectorizer": f"""{HEADER} g (map(int64, float) x) => (float[1,3] y) {{
        y = ai.onnx.ml.DictVectorizer<int64_vocabulary = [10, 20, 30]>(x) }}""",
    "int4": """<ir_version: 10, opset_import: ["": 21]> g (int4[n] x) => (int4[n] y)
        <float one = {1}, float scale = {-1.5}, int4 zero = {0}> {
        real = DequantizeLinear(x, one)
        y = QuantizeLinear(real, scale, zero) }""",
    "sparse_product": f"""{CUSTOM} g (sparse_tensor(float[2,2]) x) => (float[2,2] y)
        <float[2,2] w = {{1, 2, 3, 4}}> {{ y = com.microsoft.SparseToDenseMatMul(x, w) }}""",
    "sparse_echo": f"""{HEADER} g (sparse_tensor(float[2,2]) x)
        => (sparse_tensor(float[2,2]) x) {{}}""",
}


def custom(nodes, x="float[2]", y="float[]", declared=""):
    constants = "float[2] w = {3, 4}, int32[2] k = {5, 6}"
    return f"{CUSTOM} g ({x} x) => ({y} y) <{constants} {declared}> {{ {nodes} }}"


ATTRIBUTES = """count = 3, scale = 0.5, mode = "fast", axes = [1, -2], gains = [0.25, 4.0],
    tags = ["a", "bc"], table = float[2] {7, 8}"""
MODELS |= {
    "describe": custom(f"[first] y = org.example.Describe<{ATTRIBUTES}>(x, w)"),
    "last_of_one": custom("y = org.example.Last(x)"),
    "last_with_gap": custom('unused, y = org.example.Last(x, "", w)', declared=", float[2] unused"),
    "last_of_four": custom("y = org.example.Last(x, x, x, x)"),
    "last_of_integers": custom("y = org.example.Last(k)"),
    "reverse": custom(
        "a, b, c = org.example.Reverse(x, x, w) y = Sub(a, c)",
        declared=", float[2] a, float[2] b, float[2] c",
    ),
    "reverse_one": custom("y = org.example.Reverse(x)"),
    "same": custom("a = org.example.Same(k) b = Cast<to = 1>(a) y = org.example.Same(b)"),
    "shout": custom("a = org.example.Shout(x) y = Concat<axis = 0>(a, x)", "string[n]", "string[]"),
    "negate": custom("y = org.example.Negate(x)"),
    "spread_fixed": custom(f"y = org.example.Spread<{ATTRIBUTES}>(x)"),
    "spread_open": custom(f"y = org.example.Spread<{ATTRIBUTES}>(x)", "float[n]"),
    "measure": custom("a, y = org.example.Measure(k, x)", y="float[1]", declared=", int64[1] a"),
}


def output_of(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stderr
    return result


@functools.cache
def installation(version):
    prefix = ROOT / ".cache" / "clients" / f"onnxruntime-cpp-{version}"
    if not (prefix / "lib" / "libonnxruntime.so").exists():
        package = f"onnxruntime-cpp={version}=*_cpu"
        output_of("micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", package)
    return prefix


def headers(version):
    return installation(version) / "include" / "onnxruntime" / "core" / "session"


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")

    @functools.cache
    def build(program, version):
        path = folder / f"{program}-{version}"
        libraries = installation(version) / "lib"
        flags = ["-std=c++17", "-fsanitize=address", "-isystem", headers(version)]
        linking = [libraries / "libonnxruntime.so", f"-Wl,-rpath,{libraries}"]
        # The library needs conda's newer C++ runtime, which the loader will find beside it.
        linking.append("-Wl,--allow-shlib-undefined")
        linking.append("-Wl,--export-dynamic-symbol=register_from_program")
        if program == "operator_library":
            # Without unique symbols, it can be unloaded.
            linking = ["-shared", "-fPIC", "-fvisibility=hidden", "-fno-gnu-unique"]
        output_of("g++", *flags, SOURCES / f"{program}.cpp", *linking, "-o", path)
        return path

    return build


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    parsed = {name: onnx.parser.parse_model(text) for name, text in MODELS.items()}

    affine = parsed["affine"]
    affine.producer_name, affine.domain, affine.model_version = "tests", "org.example", 7
    affine.doc_string, affine.graph.doc_string = "A model.", "Its graph."
    onnx.helper.set_model_props(affine, {"rate": "16000", "language": "fi"})
    affine.graph.input[0].type.denotation = "TENSOR"
    affine.graph.input[0].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    for name, model in parsed.items():
        onnx.save(model, folder / f"{name}.onnx")

    # Only raw data can be made external.
    weight = affine.graph.initializer[0]
    weight.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weight), weight.name))
    (folder / "external").mkdir()
    external = {"save_as_external_data": True, "location": "weights.bin", "size_threshold": 0}
    onnx.save(affine, folder / "external" / "model.onnx", **external)
    return folder


@pytest.mark.parametrize(
    ("version", "program", "scenario"),
    [
        (version, program, scenario)
        for version in (OLD, NEW)
        for program, scenarios in SCENARIOS.items()
        for scenario in scenarios.split()
        if version == NEW or scenario not in NEEDS_NEW
    ],
)
def test_a_program_prints_the_same_on_redshank(build, models, version, program, scenario):
    def run(**environment):
        command = [build(program, version), scenario]
        if scenario == "libraries":
            command.append(build("operator_library", version))
        result = output_of(*command, cwd=models, env=os.environ | environment)
        *lines, answerer = result.stdout.splitlines()
        return lines, answerer, result.stderr

    expected, peer, _ = run(ASAN_OPTIONS="detect_leaks=0")
    assert "Redshank" not in peer

    # AddressSanitizer's own library has to come first.
    sanitizer = output_of("g++", "-print-file-name=libasan.so").stdout.strip()
    actual, answerer, complaints = run(LD_PRELOAD=f"{sanitizer} {LIBRARY}")
    assert answerer.startswith("answered by Redshank")
    assert actual == expected
    assert complaints == ""


def test_sherpa_onnx_finds_the_same_speech(tmp_path):
    python = python_with("sherpa", ["sherpa-onnx~=2.0.4", "silero-vad~=6.3.0", "numpy"], torch=True)
    trace = tmp_path / "trace"

    def run(**environment):
        environment |= {"REDSHANK_TRACE": str(trace)}
        program = Path(__file__).with_name("sherpa_vad.py")
        return output_of(python, program, env=os.environ | environment)

    expected = json.loads(run().stdout)
    assert not trace.exists()
    assert [round(start) for start, _ in expected] == [1, 3]

    result = run(LD_PRELOAD=LIBRARY)
    assert trace.read_text().count("C ABI") == 1
    assert json.loads(result.stdout) == expected
    assert result.stderr == ""


@pytest.mark.parametrize("compiler", ["g++", "x86_64-w64-mingw32-g++-posix"])
def test_the_declarations_match_the_real_header(tmp_path, compiler):
    if not shutil.which(compiler):
        pytest.skip("`make test-platforms` installs the compiler for Windows.")

    def read(name):
        return (ROOT / "src" / "ort" / name).read_text()

    real = output_of("g++", "-E", "-xc++", headers(NEW) / "onnxruntime_c_api.h").stdout
    known = set(re.findall(r"\w+", real))
    types = read("types.h")

    def each(macro, pattern, text, *arguments):
        """A line for each name that the real header is new enough to have."""
        names = dict.fromkeys(re.findall(pattern, text, re.MULTILINE))
        return [f"{macro}({', '.join([*arguments, name])})" for name in names if name in known]

    declarations = each("TYPE", r"^struct (\w+)", types) + each("ENUM", r"^enum (\w+)", types)
    values = re.findall(r"^  (\w+) = ", types, re.MULTILINE)
    (tmp_path / "types.inc").write_text("\n".join(declarations + [f"VALUE({v})" for v in values]))

    members = each("MEMBER", r"^REDSHANK_SLOT\(\w+, (\w+)", read("slots.inc"), "OrtApi")
    assert len(members) == 415
    for struct in ("OrtApiBase", "OrtAllocator", "OrtCustomOp", "OrtEnvCreationOptions"):
        body = re.search(rf"struct {struct} {{(.*?)\n}};", types + read("api.h"), re.DOTALL)[1]
        members += each("MEMBER", r"(\w+)(?:;|\)\()", body, struct)
    assert sum("(OrtCustomOp," in member for member in members) == 26
    (tmp_path / "members.inc").write_text("\n".join(members))

    flags = ["-std=c++20", "-fsyntax-only", "-Wno-ignored-attributes"]
    includes = [f"-I{folder}" for folder in (headers(NEW), ROOT / "src", tmp_path)]
    output_of(compiler, *flags, *includes, SOURCES / "declarations.cpp")
