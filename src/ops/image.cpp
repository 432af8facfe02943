// ImageDecoder.

#include <utility>

#include "compute/decode_image.h"
#include "ops/data_dependent.h"
#include "ops/registry.h"

namespace redshank::ops {
namespace {

class ImageDecoder final : public DataDependentOperator {
 public:
  explicit ImageDecoder(Setup& setup)
      : format_(static_cast<Format>(setup.choice("pixel_format", {"RGB", "BGR", "Grayscale"}))) {
    setup.output(0, setup.type(0, ElementType::UInt8));
  }

  void infer(Inference& in) const override {
    in.require_rank(0, 1);
    in.output(0, {Dim::unknown(), Dim::unknown(), channels()});
  }

  void compute(const Invocation& call) const override {
    const Tensor file = call.tensor(0);
    Tensor image = compute::decode_image(file.elements<std::uint8_t>(), channels());
    if (format_ == Format::Bgr) {
      const std::span<std::uint8_t> samples = image.elements<std::uint8_t>();
      for (std::size_t i = 0; i < samples.size(); i += 3) std::swap(samples[i], samples[i + 2]);
    }
    call.output(0, std::move(image));
  }

 private:
  enum class Format { Rgb, Bgr, Grayscale };

  [[nodiscard]] int channels() const { return format_ == Format::Grayscale ? 1 : 3; }

  Format format_;
};

constexpr Definition kOperators[] = {
    {.name = "ImageDecoder",
     .make = make<ImageDecoder>,
     .note =
         "It decodes JPEG, PNG, BMP, and 8-bit binary PGM and PPM, of up to 16,384 pixels a side. "
         "JPEG 2000, TIFF, WebP, and the other kinds of PNM give an empty image, as a corrupt file "
         "does."},
};

}  // namespace

std::span<const Definition> image_operators() { return kOperators; }

}  // namespace redshank::ops
