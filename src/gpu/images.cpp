// The image functions' tasks, as launches.

#include "gpu/images.h"

#include <algorithm>
#include <numeric>

#include "compute/copy.h"
#include "gpu/map.h"
#include "gpu/weigh.h"
#include "value/device_tensor.h"
#include "vision/offload.h"

namespace redshank::gpu {
namespace {

using kernels::PairKind;
using vision::Image;
using vision::Neighbourhood;
using vision::Surround;

Extents strides_of(const Image& image) { return Extents(as_tensor(image).strides()); }
Extents shape_of(const Image& image) { return {image.height, image.width, image.channels}; }
TypedInput input_of(const Image& image) { return {image.data, element_of(image.type)}; }

std::array<float, 4> to_floats(const vision::Scalar& scalar) {
  std::array<float, 4> values{};
  std::ranges::transform(scalar.values, values.begin(),
                         [](double x) { return static_cast<float>(x); });
  return values;
}

Storing to_storing(const vision::Finish& finish) {
  return {finish.scale, finish.offset, finish.ties_up};
}

/// Of A and B, which are ints for the kinds that are for integers, and otherwise floats.
std::string_view expression_of(PairKind kind) {
  using enum PairKind;
  switch (kind) {
    case Add: return "STORED(A + B)";
    case Subtract: return "STORED(A - B)";
    case Difference: return "STORED(ABS(A - B))";
    case Multiply: return "STORED(A * B * alpha)";
    case WrappingAdd: return "A + B";
    case WrappingSubtract: return "A - B";
    case WrappingMultiply: return "TO_INT(TO_UINT(A) * TO_UINT(B))";
    case And: return "A & B";
    case Or: return "A | B";
    case Xor: return "A ^ B";
    case AddSquare: return "STORED(A * A * alpha + B)";
    case Mix: return "STORED(A * alpha + B * beta)";
    case Magnitude: return "STORED(sqrt(A * A + B * B))";
    case Phase: return "STORED(alpha * turns_to(A, B))";
  }
  return {};
}

DeviceTaps upload_taps(Context& context, const vision::Taps& taps, const Surround& surround,
                       Index size) {
  std::vector<std::int32_t> positions(taps.count() * taps.width());
  std::vector<float> weights(positions.size());
  for (Index i = 0; i < taps.count(); ++i) {
    for (Index tap = 0; tap < taps.width(); ++tap) {
      positions[tap * taps.count() + i] =
          to_word(surround.fold(taps.first[i] + tap, size).value_or(-1));
      weights[tap * taps.count() + i] = taps.weights(i)[tap];
    }
  }
  return {context, taps.width(), positions, weights};
}

class ImageContext final : public Context, public vision::Offload {
 public:
  using Context::Context;

  void convert(const Image& in, const vision::Conversion& conversion, const Image& out) override {
    const bool wraps = conversion.overflow == vision::Overflow::Wrap;
    Launch launch{};
    write_pixels(launch, as_tensor(out),
                 {static_cast<float>(conversion.scale), static_cast<float>(conversion.offset),
                  false, wraps});

    // Float32 holds every integer that does not saturate, unless the result keeps low bits or
    // all 32.
    const bool is_exact =
        in.type != ElementType::Float32 && conversion.scale == 1 && conversion.offset == 0 &&
        (out.type == ElementType::Int32 || (wraps && out.type != ElementType::Float32));
    map_image(std::move(launch), is_exact ? "x0" : "STORED(TO_FLOAT(x0))", in, out);
  }

  void pair(const kernels::PairPixels& task, vision::Overflow overflow, const Image& a,
            const std::variant<Image, vision::Scalar>& b, const Image& out) override {
    const bool in_integers = task.kind >= PairKind::WrappingAdd && task.kind <= PairKind::Xor;
    const std::string_view as = in_integers ? "TO_INT" : "TO_FLOAT";
    const auto* const image = std::get_if<Image>(&b);

    Launch launch{};
    write_pixels(launch, as_tensor(out), {.wraps = overflow == vision::Overflow::Wrap});
    launch.real("alpha", task.alpha).real("beta", task.beta);
    launch.define("A", text("{}(x0)", as))
        .define("B", text("{}({})", as, image != nullptr ? "x1" : "numbers(at[2])"));
    SmallVector<TypedInput> inputs{input_of(a)};
    if (image != nullptr) {
      inputs.push_back(input_of(*image));
    } else {
      launch.reals("numbers", to_floats(std::get<vision::Scalar>(b)));
    }

    const Walk walk(shape_of(out), {strides_of(out), strides_of(a),
                                    image != nullptr ? strides_of(*image) : Walk::counter(3, 2)});
    map_elements(*this, walk, std::move(launch), expression_of(task.kind), inputs);
  }

  void threshold(const kernels::ThresholdPixels& task, const Image& in, const Image& out) override {
    Launch launch{};
    write_pixels(launch, as_tensor(out), {});
    launch.real("level", task.threshold)
        .reals("values", std::array{task.below.value, task.above.value})
        .integers("keeps", Extents{task.below.keeps ? 1 : 0, task.above.keeps ? 1 : 0})
        .define("OUTCOME(i)", "(keeps(i) != 0 ? TO_FLOAT(x0) : values(i))");
    map_image(std::move(launch), "STORED(TO_FLOAT(x0) > level ? OUTCOME(1) : OUTCOME(0))", in, out);
  }

  void bound(const kernels::BoundPixels& task, const Image& in, const Image& out) override {
    Extents bounds;
    std::string tests;
    for (Index c = 0; c < in.channels; ++c) {
      bounds.append(Extents{task.low[c], task.high[c]});
      tests += text(
          "load_x0(at[1] + {0}) >= bounds(2 * {0}) && load_x0(at[1] + {0}) <= bounds(2 * {0} + 1) "
          "&& ",
          c);
    }
    Launch launch{};
    launch.write("y", out.data, Element::UInt8).integers("bounds", bounds);
    map_image(std::move(launch), tests + "true ? 255 : 0", in, out);
  }

  void look_up(const Tensor& in, const Tensor& table, const Tensor& out) override {
    const Tensor entries = compute::dense_copy(table, *this);
    const Element element = element_of_size(size_of(out.type()));
    Launch launch{};
    launch.write("y", out.data(), element)
        .read("table", entries.data(), element)
        .integer("columns", entries.shape()[1])
        .integer("lowest", in.type() == ElementType::Int16 ? -32768 : 0);
    const Walk walk(Extents(out.shape()),
                    {Extents(out.strides()), Extents(in.strides()), Walk::counter(3, 2)});
    map_elements(*this, walk, std::move(launch), "load_table((x0 - lowest) * columns + at[2])",
                 std::array{TypedInput{in.data(), element_of(in.type())}});
  }

  void project(const vision::Projection& task) override {
    Launch launch{"project"};
    SmallVector<Index, 12> planes;
    Extents weights;
    for (const auto& [samples, subsampling, weight] : task.sources) {
      launch.read(text("x{}", weights.size()), samples.data, Element::UInt8);
      planes.append(
          Extents{samples.stride, samples.step, subsampling.height / 2, subsampling.width / 2});
      weights.push_back(weight);
    }
    launch.write("y", task.out.data, Element::UInt8)
        .integers("planes", planes)
        .integers("weights", weights);
    launch.integer("black", task.black).integer("bias", task.bias).integer("shift", task.shift);
    launch.integer("first_row", task.first.y).integer("first_column", task.first.x);
    launch.integer("row_step", task.step.height).integer("column_step", task.step.width);
    launch.integer("pixels", task.pixels);
    Walk({task.size.height, task.size.width},
         {{task.out.stride, task.out.step}, Walk::counter(2, 0), Walk::counter(2, 1)})
        .run(*this, std::move(launch));
  }

  void resample(const Image& in, const vision::ResizeTaps& taps, const Surround& surround,
                const vision::Finish& finish, const Image& out) override {
    // Pillow goes across first. Otherwise the order only sets the size of what lies between.
    const bool across_first = taps.rounds_between || in.height * out.width < out.height * in.width;
    const std::size_t first = across_first ? 1 : 0;
    const std::array<const vision::Taps*, 2> by_axis{&taps.down, &taps.across};
    const auto pass = [&](std::size_t axis, const Tensor& from, const Tensor& to,
                          const Storing& storing, std::span<const float> outside) {
      weigh_axis(*this, from, to, axis,
                 upload_taps(*this, *by_axis[axis], surround, from.shape()[axis]), storing,
                 outside);
    };

    Extents shape = shape_of(in);
    shape[first] = by_axis[first]->count();
    const Tensor between = allocate_on(*this, taps.rounds_between ? in.type : ElementType::Float32,
                                       Layout::dense(shape));
    std::array<float, 4> outside = to_floats(surround.value);
    pass(first, as_tensor(in), between, {.ties_up = true}, outside);

    // What lies outside has been through the first pass too.
    const std::span<const float> weights = by_axis[first]->weights(0);
    for (float& value : outside) value *= std::accumulate(weights.begin(), weights.end(), 0.0F);
    pass(1 - first, between, as_tensor(out), to_storing(finish), outside);
  }

  void stencil(const Image& in, const Neighbourhood& task, const Surround& surround,
               const Image& out) override {
    const Index width = task.window.width;
    const Index height = task.window.height;
    std::vector<std::array<std::int32_t, 2>> places(task.taps.size());
    std::ranges::transform(task.taps, places.begin(), [&](Index tap) {
      return std::array{to_word(tap / width - height / 2), to_word(tap % width - width / 2)};
    });
    const auto taps = upload(std::as_bytes(std::span(places)));

    Launch launch{"stencil"};
    launch.read("taps", taps.get(), Element::Int64).integer("tap_count", std::ssize(places));
    launch.define("IS_REAL", in.type == ElementType::Float32);
    Storing storing;
    std::shared_ptr<std::byte> weights;
    if (const auto* const weighed = std::get_if<Neighbourhood::Weighed>(&task.function)) {
      weights = upload(std::as_bytes(weighed->weights));
      storing = to_storing(weighed->finish);
      launch.define("KIND", "WEIGHED").read("weights", weights.get());
    } else if (const auto* const ranked = std::get_if<Neighbourhood::Ranked>(&task.function)) {
      launch.define("KIND", "RANKED").integer("rank", ranked->rank);
    } else {
      launch.define("KIND", "PEAK");
    }
    run_over_pixels(std::move(launch), in, surround, storing, out);
  }

  void sample(const Image& in, const vision::Coordinates& coordinates, Index taps,
              const Surround& surround, const Image& out) override {
    const auto* const maps = std::get_if<std::array<Image, 2>>(&coordinates);
    Launch launch{"sample"};
    launch.define("TAPS", taps).define("HAS_MAPS", maps != nullptr);
    if (maps != nullptr) {
      const auto& [xs, ys] = *maps;
      launch.read("xs", xs.data).read("ys", ys.data);
      launch.integers("map_strides", Extents{strides_of(xs)[0], strides_of(ys)[0]});
    } else {
      std::array<float, 9> matrix{};
      std::ranges::transform(std::get<0>(coordinates), matrix.begin(),
                             [](double x) { return static_cast<float>(x); });
      const bool is_affine = matrix[6] == 0 && matrix[7] == 0 && matrix[8] == 1;
      launch.reals("matrix", matrix).integer("divides", is_affine ? 0 : 1);
    }
    run_over_pixels(std::move(launch), in, surround, {}, out);
  }

 private:
  void map_image(Launch launch, std::string_view result, const Image& in, const Image& out) {
    map_elements(*this, Walk(shape_of(out), {strides_of(out), strides_of(in)}), std::move(launch),
                 result, std::array{input_of(in)});
  }

  /// Runs a kernel that uses READ_PIXEL.
  void run_over_pixels(Launch launch, const Image& in, const Surround& surround,
                       const Storing& storing, const Image& out) {
    write_pixels(launch, as_tensor(out), storing);
    launch.read("x", in.data, element_of(in.type)).integers("x_steps", strides_of(in));
    launch.integer("height", in.height).integer("width", in.width);
    launch.integer("border", static_cast<Index>(surround.outside))
        .reals("outside", to_floats(surround.value));
    Walk(shape_of(out),
         {strides_of(out), Walk::counter(3, 0), Walk::counter(3, 1), Walk::counter(3, 2)})
        .run(*this, std::move(launch));
  }
};

}  // namespace

std::shared_ptr<Context> make_context(std::unique_ptr<Driver> driver,
                                      const Context::Settings& settings) {
  return std::make_shared<ImageContext>(std::move(driver), settings);
}

}  // namespace redshank::gpu
