"""Draws the README's chart from the results of `make bench`.

python -m bench.chart bench-results.json docs/ratios.svg
"""

import json
import sys
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

from bench.suites import CALL_OVERHEAD_WORKLOAD

_FIGURES = {"latency": "Speed", "startup": "Start-up", "memory": "Memory"}
_SUITES = ("float32", "quantized")
_PEER = "onnxruntime"

# In pixels. A panel's longest bar leaves room for its figure.
_LABELS, _PANEL, _LONGEST_BAR, _ROW, _TOP = 170, 210, 155, 17, 48

Ratios = dict[str, dict[str, float]]  # By figure, and then by peer.


def draw(results: dict[str, Any]) -> str:
    rows: dict[str, Ratios] = {
        name: workload["ratios"]
        for suite in _SUITES
        for name, workload in results["suites"][suite]["workloads"].items()
        if name != CALL_OVERHEAD_WORKLOAD
    }
    machine = results["machine"]
    title = (
        f"Times better than ONNX Runtime, which is the dashed line. {machine['cpu']}, "
        f"{machine['instruction_set']}, {machine['threads']} threads."
    )

    marks = [_text(8, 18, title)]
    marks += [_text(8, _TOP + _ROW * row + 10, name) for row, name in enumerate(rows)]
    for panel, (figure, heading) in enumerate(_FIGURES.items()):
        ratios = [row[figure][_PEER] for row in rows.values()]
        marks += _panel(_LABELS + _PANEL * panel, heading, ratios)

    size = f'width="{_LABELS + _PANEL * len(_FIGURES)}" height="{_TOP + _ROW * len(rows) + 6}"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} style="font: 12px sans-serif">',
            '<rect width="100%" height="100%" fill="white"/>',
            *marks,
            "</svg>\n",
        ]
    )


def _panel(left: int, heading: str, ratios: list[float]) -> list[str]:
    unit = _LONGEST_BAR / max(*ratios, 1)
    marks = [_text(left, _TOP - 8, heading)]
    for row, ratio in enumerate(ratios):
        top, width = _TOP + _ROW * row, ratio * unit
        marks.append(f'<rect x="{left}" y="{top}" width="{width:.1f}" height="12" fill="#e4683f"/>')
        marks.append(_text(left + max(width, unit) + 4, top + 10, f"{ratio:.2f}x"))

    line = f"M{left + unit:.1f} {_TOP - 3}v{_ROW * len(ratios)}"
    return [*marks, f'<path d="{line}" stroke="black" stroke-dasharray="3"/>']


def _text(x: float, y: float, words: str) -> str:
    return f'<text x="{x:.0f}" y="{y}">{escape(words)}</text>'


if __name__ == "__main__":
    source, destination = map(Path, sys.argv[1:])
    destination.write_text(draw(json.loads(source.read_bytes())), encoding="utf-8")
