// Functions of two images. Where they and the result have one type, most have a kernel for it. The
// rest convert a piece at a time to float32, which holds every sum and difference exactly, and
// every product that does not saturate.

#include <algorithm>
#include <numbers>

#include "vision/offload.h"
#include "vision/pieces.h"

namespace redshank::vision {
namespace {

using kernels::PairKind;

struct Pairing {
  PairKind kind;
  float alpha = 1;
  float beta = 1;
  Overflow overflow = Overflow::Saturate;
};

/// The second operand: an image, or one piece that serves everywhere.
class Second {
 public:
  Second(Call& call, const Operand& operand, const Image& first, TypeSet types = kPixels) {
    if (const auto* const tensor = std::get_if<Tensor>(&operand)) {
      image_ = call.input(*tensor, types, "the second image");
      call.require_alike(first, image_, "the images");
      return;
    }

    const Scalar& scalar = scalar_ = std::get<Scalar>(operand);
    call.require_channels(scalar, first.channels, "the second operand");
    const Scalar held = from_pixel(to_pixel(scalar, first.type), first.type);
    const bool fits = std::equal(held.values.begin(), held.values.begin() + first.channels,
                                 scalar.values.begin());
    const ImageShape shape = first.with_type(fits ? first.type : ElementType::Float32);

    const Index count = std::min(first.width * first.height, Piece::kShort / shape.channels);
    piece_.emplace(count * shape.pixel_bytes());
    fill_pixels(piece_->data(), count, to_pixel(scalar, shape.type), shape.pixel_bytes());
    image_ = {shape, piece_->data(), shape.row_bytes()};
  }

  [[nodiscard]] const Image& image() const { return image_; }
  [[nodiscard]] bool is_uniform() const { return piece_.has_value(); }
  [[nodiscard]] std::variant<Image, Scalar> operand() const {
    if (is_uniform()) return scalar_;
    return image_;
  }
  [[nodiscard]] const void* at(Piece piece) const {
    return is_uniform() ? image_.data : piece.in(image_);
  }

 private:
  Image image_;
  Scalar scalar_;
  std::optional<Scratch> piece_;
};

/// Room for a piece in another type.
class Converted {
 public:
  /// The elements in the wanted depth, which are here if they had another.
  const void* of(const void* in, Depth from, Depth wanted, Index count) {
    if (from == wanted) return in;
    image_kernels().convert_pixels({in, from, room_, wanted, count, 1, 0, true});
    return room_;
  }

  void* room() { return room_; }

 private:
  alignas(kCacheLine) float room_[Piece::kShort];
};

/// The kernel that works in the result's own type, if one gives the right result.
std::optional<PairKind> integer_kind(const Pairing& pairing, ElementType a, ElementType b,
                                     ElementType result) {
  if (!std::ranges::all_of(std::array{a, b, result},
                           [](ElementType type) { return kIntegerPixels.contains(type); }))
    return std::nullopt;

  // Modulo a power of two, it does not matter when the operands are narrowed.
  if (pairing.overflow == Overflow::Wrap && pairing.alpha == 1) {
    if (pairing.kind == PairKind::Add) return PairKind::WrappingAdd;
    return pairing.kind == PairKind::Subtract ? PairKind::WrappingSubtract
                                              : PairKind::WrappingMultiply;
  }
  const auto is_held = [&](ElementType type) {
    return type == result || type == ElementType::UInt8;
  };
  if (pairing.overflow == Overflow::Saturate && pairing.kind <= PairKind::Xor && is_held(a) &&
      is_held(b))
    return pairing.kind;
  return std::nullopt;
}

Tensor pair_images(Call& call, const Pairing& pairing, const Image& a, const Second& b,
                   ElementType type, const Tensor& out) {
  call.require_type(type, kPixels, "the result's type");
  const Image result = call.output(out, a.with_type(type), InPlace::Yes);

  const std::optional<PairKind> kind = integer_kind(pairing, a.type, b.image().type, type);
  if (Offload* const device = call.device()) {
    device->pair(
        {.kind = kind.value_or(pairing.kind), .alpha = pairing.alpha, .beta = pairing.beta},
        pairing.overflow, a, b.operand(), result);
    return call.finish();
  }

  const Depth depth = kind ? result.depth() : Depth::Float32;
  const bool is_direct = !b.is_uniform() && a.depth() == depth && b.image().depth() == depth &&
                         result.depth() == depth;
  const auto pair = [&](Piece piece) {
    Converted first;
    Converted second;
    const Index count = piece.count * a.channels;
    void* const to = depth == result.depth() ? piece.in(result) : first.room();
    image_kernels().pair_pixels({kind.value_or(pairing.kind), depth,
                                 first.of(piece.in(a), a.depth(), depth, count),
                                 second.of(b.at(piece), b.image().depth(), depth, count), to, count,
                                 pairing.alpha, pairing.beta});
    if (depth == result.depth()) return;
    image_kernels().convert_pixels({to, depth, piece.in(result), result.depth(), count, 1, 0,
                                    pairing.overflow == Overflow::Wrap});
  };
  for_pieces(call, {a, b.image(), result}, pair, is_direct ? Piece::kLong : Piece::kShort);
  return call.finish();
}

ElementType common_type(ElementType a, ElementType b) {
  if (a == b || b == ElementType::UInt8) return a;
  return a == ElementType::UInt8 ? b : ElementType::Float32;
}

Tensor calculate(const char* function, Pairing pairing, const Tensor& a, const Operand& b,
                 const Arithmetic& arithmetic, const Tensor& out) {
  Call call(function, Runs::Anywhere);
  const Image first = call.input(a);
  const Second second(call, b, first);
  pairing.overflow = arithmetic.overflow;
  const ElementType type =
      second.is_uniform() ? first.type : common_type(first.type, second.image().type);
  return pair_images(call, pairing, first, second, arithmetic.type.value_or(type), out);
}

Tensor combine_bits(Call& call, PairKind kind, const Image& a, const Operand& b,
                    const Tensor& out) {
  const Second second(call, b, a, a.type);
  call.require(second.image().type == a.type, "the second operand does not fit in {}.",
               to_string(a.type));
  return pair_images(call, {kind}, a, second, a.type, out);
}

Tensor combine_bits(const char* function, PairKind kind, const Tensor& a, const Operand& b,
                    const Tensor& out) {
  Call call(function, Runs::Anywhere);
  return combine_bits(call, kind, call.input(a, kIntegerPixels), b, out);
}

void add_to_sum(const char* function, const Pairing& pairing, const Tensor& image,
                const Tensor& sum) {
  Call call(function, Runs::Anywhere);
  const Image added = call.input(image);
  call.require_alike(added, call.shape_of(sum, "the sum"), "the image and the sum");
  pair_images(call, pairing, added, Second(call, sum, added), sum.type(), sum);
}

}  // namespace

Tensor add(const Tensor& a, const Operand& b, const Arithmetic& arithmetic, const Tensor& out) {
  return calculate("add", {PairKind::Add}, a, b, arithmetic, out);
}

Tensor subtract(const Tensor& a, const Operand& b, const Arithmetic& arithmetic,
                const Tensor& out) {
  return calculate("subtract", {PairKind::Subtract}, a, b, arithmetic, out);
}

Tensor multiply(const Tensor& a, const Operand& b, double scale, const Arithmetic& arithmetic,
                const Tensor& out) {
  return calculate("multiply", {PairKind::Multiply, static_cast<float>(scale)}, a, b, arithmetic,
                   out);
}

Tensor absdiff(const Tensor& a, const Operand& b, const Tensor& out) {
  return calculate("absdiff", {PairKind::Difference}, a, b, {}, out);
}

Tensor bitwise_and(const Tensor& a, const Operand& b, const Tensor& out) {
  return combine_bits("bitwise_and", PairKind::And, a, b, out);
}

Tensor bitwise_or(const Tensor& a, const Operand& b, const Tensor& out) {
  return combine_bits("bitwise_or", PairKind::Or, a, b, out);
}

Tensor bitwise_xor(const Tensor& a, const Operand& b, const Tensor& out) {
  return combine_bits("bitwise_xor", PairKind::Xor, a, b, out);
}

Tensor bitwise_not(const Tensor& image, const Tensor& out) {
  Call call("bitwise_not", Runs::Anywhere);
  const Image in = call.input(image, kIntegerPixels);
  PixelValue ones;
  ones.fill(~std::byte{});
  return combine_bits(call, PairKind::Xor, in, Scalar(from_pixel(ones, in.type).values[0]), out);
}

void accumulate(const Tensor& image, const Tensor& sum) {
  add_to_sum("accumulate", {PairKind::Add}, image, sum);
}

void accumulate_square(const Tensor& image, const Tensor& sum, double scale) {
  add_to_sum("accumulate_square", {PairKind::AddSquare, static_cast<float>(scale)}, image, sum);
}

void accumulate_weighted(const Tensor& image, const Tensor& sum, double alpha) {
  add_to_sum("accumulate_weighted",
             {PairKind::Mix, static_cast<float>(alpha), static_cast<float>(1 - alpha)}, image, sum);
}

Tensor magnitude(const Tensor& x, const Tensor& y, std::optional<ElementType> type,
                 const Tensor& out) {
  return calculate("magnitude", {PairKind::Magnitude}, x, y, {type.value_or(ElementType::Float32)},
                   out);
}

Tensor phase(const Tensor& x, const Tensor& y, bool degrees, const Tensor& out) {
  return calculate("phase", {PairKind::Phase, degrees ? 360 : 2 * std::numbers::pi_v<float>}, x, y,
                   {ElementType::Float32}, out);
}

}  // namespace redshank::vision
