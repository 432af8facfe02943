"""Checks the inner loops of the products, as kernels.sh has compiled them for x86 and aarch64.

A loop must not touch the stack. Where a processor is named, llvm-mca must also find that the loop's
multiply-adds alone would take 90% of its time.
"""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
LEAST_SHARE = 0.9

FLOAT32 = "gemm", r"walk_tiles<\S*WeightType\)0, \d+, 2, false, false>"
INT8 = "integer_gemm", r"walk_tiles<"
BFLOAT16 = "rounded", r"add_tile<"

KERNELS = [
    ("aarch64", "baseline", FLOAT32, "neoverse-n1"),
    ("aarch64", "baseline", INT8, None),
    ("aarch64", "dotprod", INT8, "neoverse-n1"),
    ("aarch64", "i8mm", INT8, None),
    ("aarch64", "i8mm", BFLOAT16, None),
    ("x86", "baseline", FLOAT32, None),
    ("x86", "baseline", INT8, None),
    ("x86", "avx2", FLOAT32, "icelake-server"),
    ("x86", "avx2", INT8, None),
    ("x86", "avx_vnni", INT8, None),
    ("x86", "avx512", FLOAT32, "icelake-server"),
    ("x86", "avx512", INT8, None),
    ("x86", "avx512_vnni", INT8, "icelake-server"),
    ("x86", "avx512_bf16", BFLOAT16, None),
]
TRIPLES = {"aarch64": "aarch64", "x86": "x86_64"}

MULTIPLY = re.compile(r"\b(vfmadd|mulps|v?pmadd|vpdp|vdpbf16|fmla|smlal|udot|usmmla|bfdot)")
BRANCH = re.compile(r"(?:j\w+|b(?:\.\w+)?|[ct]bn?z)\s.*?0x([0-9a-f]+) <")
STACK = re.compile(r"\(%rsp\)|\[sp\b")


def output_of(*command, text=None):
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def functions_in(path, pattern):
    """Each as a list of (address, instruction)."""
    listing = output_of("llvm-objdump-19", "--disassemble", "-C", "--no-show-raw-insn", path)
    for block in listing.split("\n\n"):
        if re.search(pattern, block.partition("\n")[0]):
            lines = re.findall(r"^ *([0-9a-f]+):\s+(.*)", block, re.MULTILINE)
            yield [(int(address, 16), instruction) for address, instruction in lines]


def inner_loops(function):
    """The runs of instructions that end by branching to their start, and have no other branch."""
    for end, instruction in function:
        if (branch := BRANCH.match(instruction)) and (start := int(branch[1], 16)) < end:
            body = [text for address, text in function if start <= address < end]
            if not any(map(BRANCH.match, body)):
                yield body


def multiplies(loop):
    return list(filter(MULTIPLY.search, loop))


def simulate(instructions, architecture, processor):
    """The cycles that a trip takes, and the fewest that the processor's ports would allow."""
    options = f"-mtriple={TRIPLES[architecture]}", f"-mcpu={processor}"

    def figure(name, trips):
        report = output_of(
            "llvm-mca-19", *options, f"-iterations={trips}", text="\n".join(instructions)
        )
        return float(re.search(rf"{name}: +([\d.]+)", report)[1])

    # The difference leaves out the cycles that fill the pipeline.
    cycles = (figure("Total Cycles", 400) - figure("Total Cycles", 200)) / 200
    return cycles, figure("Block RThroughput", 1)


def passes(architecture, table, kernel, processor):
    source, pattern = kernel
    objects = ROOT / f"build-kernels-{architecture}/CMakeFiles/redshank_kernels_{table}.dir"
    (path,) = objects.rglob(f"{source}.cpp.o")
    functions = functions_in(path, pattern)
    loops = [loop for function in functions for loop in inner_loops(function) if multiplies(loop)]

    largest = max(loops, key=lambda loop: len(multiplies(loop)))
    spills = sum(bool(STACK.search(instruction)) for loop in loops for instruction in loop)
    line = f"{architecture} {table} {source}: {len(loops)} loops, {spills} uses of the stack"

    share = 1
    if processor is not None:
        cycles, _ = simulate(largest, architecture, processor)
        _, least = simulate(multiplies(largest), architecture, processor)
        share = least / cycles
        line += f", {share:.1%} of the peak of {processor}"
    print(line)
    return spills == 0 and share >= LEAST_SHARE


if __name__ == "__main__":
    results = [passes(*kernel) for kernel in KERNELS]
    sys.exit(not all(results))
