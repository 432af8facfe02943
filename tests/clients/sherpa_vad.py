"""Finds the voiced parts of a signal with sherpa-onnx, which is compiled against ONNX Runtime."""

import json
from importlib.metadata import distribution

import numpy as np
import sherpa_onnx

RATE = 16000


def vowels(seconds):
    """The harmonics of a wavering pitch, shaped by three gliding formants."""
    time = np.arange(seconds * RATE) / RATE

    def wave(hertz):
        return np.sin(2 * np.pi * hertz * time)

    pitch = 120 + 25 * wave(1.3)
    phase = 2 * np.pi * np.cumsum(pitch) / RATE
    signal = sum(
        np.sin(k * phase) / (1 + ((k * pitch - formant) / 80) ** 2) / np.sqrt(k)
        for k in range(1, 30)
        for formant in (550 + 200 * wave(2.5), 1500 - 500 * wave(2.5), 2500)
    )
    return signal * (0.18 + 0.12 * wave(4))


def main():
    config = sherpa_onnx.VadModelConfig(sample_rate=RATE)
    model = distribution("silero-vad").locate_file("silero_vad/data/silero_vad.onnx")
    config.silero_vad.model = str(model)
    detector = sherpa_onnx.VoiceActivityDetector(config, buffer_size_in_seconds=30)

    silence = np.zeros(RATE)
    audio = np.concatenate([silence, vowels(1), silence, vowels(2), silence]).astype(np.float32)
    for start in range(0, len(audio), 512):
        detector.accept_waveform(audio[start : start + 512])
    detector.flush()

    spans = []
    while not detector.empty():
        spans.append((detector.front.start / RATE, len(detector.front.samples) / RATE))
        detector.pop()
    print(json.dumps(spans))


if __name__ == "__main__":
    main()
