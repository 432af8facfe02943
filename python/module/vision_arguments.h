// Python objects as the arguments of the image functions. A struct is a tuple of its members, and
// an enumerator is its name.
#pragma once

#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "names.h"
#include "redshank/vision.h"

namespace redshank::python {

/// Holds what the arguments of one call point to.
class VisionArguments {
 public:
  /// Where the result is valid, if the border was "undefined".
  [[nodiscard]] const std::optional<vision::Rect>& valid() const { return valid_; }

  void read(nb::handle object, bool& to);
  void read(nb::handle object, int& to);
  void read(nb::handle object, std::int64_t& to);
  void read(nb::handle object, double& to);
  void read(nb::handle object, ElementType& to);
  void read(nb::handle object, Tensor& to);
  void read(nb::handle object, std::span<const Tensor>& to);
  void read(nb::handle object, std::vector<Tensor>& to);
  void read(nb::handle object, std::span<const float>& to);

  void read(nb::handle object, vision::Size& to);
  void read(nb::handle object, vision::Rect& to);
  void read(nb::handle object, vision::Scalar& to);
  void read(nb::handle object, vision::Operand& to);
  void read(nb::handle object, vision::Window& to);
  void read(nb::handle object, vision::Border& to);

  void read(nb::handle object, vision::BorderMode& to);
  void read(nb::handle object, vision::Fit& to);
  void read(nb::handle object, vision::Format& to);
  void read(nb::handle object, vision::Interpolation& to);
  void read(nb::handle object, vision::Matrix& to);
  void read(nb::handle object, vision::Overflow& to);
  void read(nb::handle object, vision::TensorLayout& to);
  void read(nb::handle object, vision::Threshold& to);

  void read(nb::handle object, vision::Arithmetic& to);
  void read(nb::handle object, vision::Canny& to);
  void read(nb::handle object, vision::Conversion& to);
  void read(nb::handle object, vision::CornerSelection& to);
  void read(nb::handle object, vision::Filtering& to);
  void read(nb::handle object, vision::Frame& to);
  void read(nb::handle object, vision::Framing& to);
  void read(nb::handle object, vision::Harris& to);
  void read(nb::handle object, vision::Hog& to);
  void read(nb::handle object, vision::HogSearch& to);
  void read(nb::handle object, vision::Preprocessing& to);
  void read(nb::handle object, vision::Suppression& to);
  void read(nb::handle object, vision::Tracking& to);
  void read(nb::handle object, vision::Warping& to);

  template <typename T>
  void read(nb::handle object, std::optional<T>& to) {
    if (!object.is_none()) read(object, to.emplace());
  }

  template <std::size_t Count>
  void read(nb::handle object, std::array<double, Count>& to) {
    const nb::tuple items = items_of(object, Count, Count, Count == 2 ? "two numbers" : "a matrix");
    for (std::size_t i = 0; i < Count; ++i) read(items[i], to[i]);
  }

 private:
  /// Throws unless `object` is a sequence of from `least` to `most` items.
  nb::tuple items_of(nb::handle object, std::size_t least, std::size_t most, const char* wanted);

  template <typename... Members>
  void read_members(nb::handle object, const char* wanted, Members&... members);

  Keepalive keepalive_;
  std::deque<std::vector<Tensor>> lists_;
  std::optional<vision::Rect> valid_;
};

}  // namespace redshank::python
