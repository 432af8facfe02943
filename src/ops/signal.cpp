// Signal processing: Fourier transforms, their windows, and the mel filter bank.

#include <cmath>
#include <numbers>

#include "compute/convert.h"
#include "compute/fourier.h"
#include "ops/registry.h"
#include "value/tensor.h"

namespace redshank::ops {
namespace {

void require_single(const Inference& in, std::size_t i) {
  if (differ(product(in.shape(i)), 1))
    fail(ErrorCode::InvalidArgument, "needs {} to be a single number.", in.describe(i));
}

/// The value of input i, which must be one integer of at least `least`.
Dim integer_input(const Inference& in, std::size_t i, std::string_view name, Index least) {
  require_single(in, i);
  const Dim value = in.element(i);
  if (below(value, least)) {
    fail(ErrorCode::InvalidArgument, "has the {} {}, which must be at least {}.", name,
         value.number(), least);
  }
  return value;
}

/// The size of a signal's last axis: 1 if it is real, and 2 if it is complex.
Dim parts_of_signal(const Inference& in) {
  const Dim parts = in.shape(0).back();
  if (differ(parts, 1) && differ(parts, 2)) {
    fail(ErrorCode::InvalidArgument, "needs {} to end in an axis of 1 (real) or 2 (complex).",
         in.describe(0));
  }
  return parts;
}

/// The lines along one axis of a dense signal.
compute::SignalLines lines_of(const Extents& shape, std::size_t axis) {
  const Index stride = checked_product(shape.slice(axis + 1));
  return {.outer_stride = shape[axis] * stride,
          .inner_stride = shape.back(),
          .stride = stride,
          .count = shape[axis],
          .complex = shape.back() == 2};
}

/// The step that transforms input 0, under the window that another input may hold.
Step bind_transform(Binding& binding, ElementType type, const compute::FourierShape& shape,
                    std::optional<std::size_t> window = std::nullopt) {
  binding.dense_input(0);
  if (window) binding.dense_input(*window);
  binding.dense_output(0);

  return visit_type<kFloats>(type, [&]<typename T>(std::type_identity<T>) -> Step {
    compute::Fourier<T> transform(shape, binding.threads());
    binding.scratch(transform.scratch_bytes());
    return [transform = std::move(transform), window](const Call& call) {
      transform(call.input<T>(0), window ? call.input<T>(*window) : nullptr, call.output<T>(0),
                call.scratch, call.crew);
    };
  });
}

class Dft final : public Operator {
 public:
  static constexpr std::size_t kLength = 1;
  static constexpr std::size_t kAxis = 2;

  explicit Dft(Setup& setup)
      : type_(setup.type(0, kFloats)),
        inverse_(setup.attributes().flag("inverse")),
        onesided_(setup.attributes().flag("onesided")) {
    setup.shape_input(kLength);
    setup.shape_input(kAxis);
    setup.output(0, type_);
  }

  void infer(Inference& in) const override {
    in.require_rank(0, 2, kAnyRank);
    const Dim parts = parts_of_signal(in);
    if (onesided_ && differ(parts, inverse_ ? 2 : 1)) {
      fail(ErrorCode::InvalidArgument, "needs {} to be {} for a one-sided transform.",
           in.describe(0), inverse_ ? "complex" : "real");
    }

    const Dim listed =
        in.has_input(kAxis) ? integer_input(in, kAxis, "axis", -std::ssize(in.shape(0))) : -2;
    Shape shape = listed.is_number() ? in.shape(0) : Shape(in.rank(0), Dim::unknown());
    shape.back() = gives_real() ? 1 : 2;
    if (listed.is_number()) {
      Dim& size = shape[signal_axis(listed.number(), shape.size())];
      const Dim length = in.has_input(kLength) ? integer_input(in, kLength, "dft_length", 1)
                                               : default_length(size);
      if (below(length, 1))
        fail(ErrorCode::InvalidArgument, "has too few points in {} to transform.", in.describe(0));
      size = onesided_ && !inverse_ ? floor_div(length, 2) + 1 : length;
    }
    in.output(0, shape);
  }

  Step bind(Binding& binding) const override {
    const Extents& input = binding.input_shape(0);
    const std::size_t axis =
        signal_axis(binding.has_input(kAxis) ? binding.integers(kAxis)[0] : -2, input.size());
    return bind_transform(
        binding, type_,
        {.outer = checked_product(input.slice(0, axis)),
         .inner = checked_product(input.slice(axis + 1, input.size() - 1)),
         .length = binding.has_input(kLength) ? binding.integers(kLength)[0]
                                              : default_length(input[axis]).number(),
         .inverse = inverse_,
         .in = lines_of(input, axis),
         .out = lines_of(binding.output_shape(0), axis)});
  }

 private:
  [[nodiscard]] bool gives_real() const { return inverse_ && onesided_; }
  [[nodiscard]] Dim default_length(Dim size) const { return gives_real() ? (size - 1) * 2 : size; }

  static std::size_t signal_axis(Index listed, std::size_t rank) {
    const std::size_t axis = resolve_axis(listed, rank);
    if (axis + 1 == rank) {
      fail(ErrorCode::InvalidArgument,
           "cannot transform along axis {}, which holds real and imaginary parts.", listed);
    }
    return axis;
  }

  ElementType type_;
  bool inverse_;
  bool onesided_;
};

/// Before opset 20 the axis was an attribute, with another default.
void upgrade_dft(Graph& graph, Node& node) {
  if (node.opset >= 20) return;
  node.attributes.set("axis", node.attributes.get<Index>("axis", 1));
  move_attribute_to_input(graph, node, "axis", Dft::kAxis);
}

class Stft final : public Operator {
 public:
  explicit Stft(Setup& setup)
      : type_(setup.type(0, kFloats)), onesided_(setup.attributes().flag("onesided", true)) {
    setup.check_types({kWindow}, type_);
    setup.shape_input(kStep);
    setup.shape_input(kLength);
    setup.output(0, type_);
  }

  void infer(Inference& in) const override {
    in.require_rank(0, 3);
    parts_of_signal(in);
    if (in.has_input(kWindow)) in.require_rank(kWindow, 1);
    const Dim samples = in.shape(0)[1];

    Dim length = in.has_input(kWindow) ? in.shape(kWindow)[0] : samples;
    if (in.has_input(kLength)) length = integer_input(in, kLength, "frame_length", 1);
    in.require_shape(kWindow, {length});
    if (below(length, 1) || below(samples - length, 0)) {
      fail(ErrorCode::InvalidArgument, "cannot take frames of {} samples from {}.",
           to_string(Shape{length}), in.describe(0));
    }

    const Dim frames = floor_div(samples - length, integer_input(in, kStep, "frame_step", 1)) + 1;
    in.output(0, {in.shape(0)[0], frames, onesided_ ? floor_div(length, 2) + 1 : length, 2});
  }

  Step bind(Binding& binding) const override {
    const Extents& input = binding.input_shape(0);
    const Extents& output = binding.output_shape(0);
    const bool windowed = binding.has_input(kWindow);

    Index length = windowed ? binding.input_shape(kWindow)[0] : input[1];
    if (binding.has_input(kLength)) length = binding.integers(kLength)[0];

    compute::SignalLines frames = lines_of(input, 1);
    frames.inner_stride = std::min(binding.integers(kStep)[0], input[1]) * input[2];
    frames.count = length;
    const compute::SignalLines spectra{.outer_stride = checked_product(output.slice(1)),
                                       .inner_stride = output[2] * 2,
                                       .stride = 2,
                                       .count = output[2],
                                       .complex = true};
    return bind_transform(
        binding, type_,
        {.outer = output[0], .inner = output[1], .length = length, .in = frames, .out = spectra},
        windowed ? std::optional(kWindow) : std::nullopt);
  }

 private:
  static constexpr std::size_t kStep = 1;
  static constexpr std::size_t kWindow = 2;
  static constexpr std::size_t kLength = 3;

  ElementType type_;
  bool onesided_;
};

ElementType read_output_type(const Setup& setup) {
  return setup.type_attribute("output_datatype", {kNumbers, kNarrowFloats}, ElementType::Float32);
}

/// Writes element(i), a double, for each i of a dense output of `type`.
template <typename Element>
void tabulate(const Call& call, ElementType type, Index count, const Element& element) {
  for (Index i = 0; i < count; ++i) {
    const double value = element(i);
    compute::convert(ElementType::Float64, &value, type,
                     call.output<std::byte>(0) + i * size_of(type), 1);
  }
}

enum class WindowKind { Hann, Hamming, Blackman };

/// A window of the form a - b cos(x) + c cos(2x).
class CosineWindow final : public Operator {
 public:
  CosineWindow(Setup& setup, WindowKind kind)
      : type_(read_output_type(setup)),
        periodic_(setup.attributes().flag("periodic", true)),
        terms_(terms_of(setup, kind)) {
    setup.shape_input(0);
    setup.output(0, type_);
  }

  void infer(Inference& in) const override { in.output(0, {integer_input(in, 0, "size", 0)}); }

  Step bind(Binding& binding) const override {
    const Index size = binding.dense_output(0).size();
    return [this, size](const Call& call) {
      const auto period = static_cast<double>(periodic_ ? size : size - 1);
      tabulate(call, type_, size, [&](Index i) {
        const double x = period == 0 ? std::numbers::pi
                                     : 2 * std::numbers::pi * (static_cast<double>(i) / period);
        return terms_.a + terms_.c * std::cos(2 * x) - terms_.b * std::cos(x);
      });
    };
  }

 private:
  struct Terms {
    double a;
    double b;
    double c = 0;
  };

  static Terms terms_of(const Setup& setup, WindowKind kind) {
    if (kind == WindowKind::Hann) return {0.5, 0.5};
    if (kind == WindowKind::Blackman) return {0.42, 0.5, 0.08};
    if (setup.opset() < 29) return {25.0 / 46, 21.0 / 46};
    return {setup.attributes().get<float>("alpha", 0.54F),
            setup.attributes().get<float>("beta", 0.46F)};
  }

  ElementType type_;
  bool periodic_;
  Terms terms_;
};

/// The standard's text leaves the triangles' corners open. These are its reference's.
class MelWeightMatrix final : public Operator {
 public:
  explicit MelWeightMatrix(Setup& setup)
      : type_(read_output_type(setup)),
        edge_type_(setup.common_type(kLowest, kHighest + 1, kAnyFloats)) {
    for (const std::size_t i : {kBands, kLength, kRate}) setup.shape_input(i);
    setup.output(0, type_);
  }

  void infer(Inference& in) const override {
    integer_input(in, kRate, "sample_rate", 1);
    require_single(in, kLowest);
    require_single(in, kHighest);
    in.output(0, {floor_div(integer_input(in, kLength, "dft_length", 1), 2) + 1,
                  integer_input(in, kBands, "num_mel_bins", 0)});
  }

  Step bind(Binding& binding) const override {
    const Extents shape = binding.dense_output(0).shape;
    const auto length = static_cast<double>(binding.integers(kLength)[0]);
    const auto rate = static_cast<double>(binding.integers(kRate)[0]);

    return [=, this](const Call& call) {
      const Index bands = shape[1];
      const std::vector<double> corners = corners_of(call, bands, length, rate);
      tabulate(call, type_, shape[0] * bands, [&](Index i) {
        const Index bin = i / bands;
        return triangle(static_cast<double>(bin), &corners[i % bands]);
      });
    };
  }

 private:
  static constexpr std::size_t kBands = 0;
  static constexpr std::size_t kLength = 1;
  static constexpr std::size_t kRate = 2;
  static constexpr std::size_t kLowest = 3;
  static constexpr std::size_t kHighest = 4;

  /// The bins at which the triangles start, peak and end. They are evenly spaced in mels.
  [[nodiscard]] std::vector<double> corners_of(const Call& call, Index bands, double length,
                                               double rate) const {
    double lowest = 0;
    double highest = 0;
    compute::convert(edge_type_, call.inputs[kLowest], ElementType::Float64, &lowest, 1);
    compute::convert(edge_type_, call.inputs[kHighest], ElementType::Float64, &highest, 1);
    if (!(lowest >= 0) || !std::isfinite(highest) || highest < lowest) {
      fail(ErrorCode::InvalidArgument, "cannot place bands from {} Hz to {} Hz.", lowest, highest);
    }

    constexpr double kKnee = 700;  // mels are in proportion to log(1 + hertz / kKnee)
    const double step =
        (std::log1p(highest / kKnee) - std::log1p(lowest / kKnee)) / static_cast<double>(bands + 2);
    std::vector<double> corners;
    for (Index i = 0; i < bands + 2; ++i) {
      const double hertz = lowest + (kKnee + lowest) * std::expm1(static_cast<double>(i) * step);
      corners.push_back(std::floor((length + 1) * hertz / rate));
    }
    return corners;
  }

  static double triangle(double bin, const double* corners) {
    if (bin == corners[1]) return 1;
    if (bin <= corners[0] || bin >= corners[2]) return 0;
    const double foot = corners[bin < corners[1] ? 0 : 2];
    return (bin - foot) / (corners[1] - foot);
  }

  ElementType type_;
  ElementType edge_type_;
};

constexpr std::string_view kTransformNote = "A transform may have up to 2²⁷ points.";
constexpr std::string_view kWindowNote =
    "A symmetric window of one point is its peak, where the standard's formula gives NaN.";

constexpr Definition kOperators[] = {
    {.name = "BlackmanWindow",
     .make = make<CosineWindow, WindowKind::Blackman>,
     .note = kWindowNote},
    {.name = "DFT",
     .make = make<Dft>,
     .inputs = {1, 3},
     .upgrade = upgrade_dft,
     .note = kTransformNote},
    {.name = "HammingWindow", .make = make<CosineWindow, WindowKind::Hamming>, .note = kWindowNote},
    {.name = "HannWindow", .make = make<CosineWindow, WindowKind::Hann>, .note = kWindowNote},
    {.name = "MelWeightMatrix",
     .make = make<MelWeightMatrix>,
     .inputs = 5,
     .widening = Widening::Never,
     .note = "Bands above half the sample rate are cut off rather than refused."},
    {.name = "STFT", .make = make<Stft>, .inputs = {2, 4}, .note = kTransformNote},
};

}  // namespace

std::span<const Definition> signal_operators() { return kOperators; }

}  // namespace redshank::ops
