"""The cases of the onnx package that fail, and why."""

KNOWN_FAILURES = {
    "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": (
        "It counts the cells that ceil_mode adds beyond the padding, which ONNX Runtime does not."
    ),
    **{
        f"test_logsoftmax_small_log_probability_{dtype}_axis_{axis}_{form}": (
            "Its nodes take the Log of a sum that has rounded to 1. LogSoftmax itself passes."
        )
        for dtype in ("float32", "float64")
        for axis in (-1, 0, 1)
        for form in ("expanded", "expanded_ver18")
    },
    **dict.fromkeys(
        ["test_dft_inverse", "test_dft_inverse_opset19"],
        "It expects its own rounding error of 1.9e-7, to within 1e-7, where the answer is 0.",
    ),
    **{
        f"test_image_decoder_decode_{kind}_rgb": "ImageDecoder does not decode this format."
        for kind in ("jpeg2k", "tiff", "webp")
    },
}
