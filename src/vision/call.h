// What every image function does around its own work: it checks its arguments, finds memory for
// its result, and shares rows among threads.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/accelerator.h"
#include "base/crew.h"
#include "vision/image.h"

namespace redshank::vision {

/// Whether a function can write each pixel over the one that it has just read.
enum class InPlace { No, Yes };

/// Where a function's images may be.
enum class Runs { OnHost, Anywhere };

class Offload;

class Call {
 public:
  explicit Call(const char* function, Runs runs = Runs::OnHost);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  /// The message follows the function's name and a colon.
  template <typename... Arguments>
  void require(bool holds, fmt::format_string<const Arguments&...> format,
               const Arguments&... arguments) const {
    if (!holds) refuse(format, fmt::make_format_args(arguments...));
  }

  void require_type(ElementType type, TypeSet types, std::string_view role) const;
  void require_size(Size size, std::string_view role, Index most = kMostSide) const;
  void require_within(Rect rect, Size size, std::string_view role) const;
  void require_channels(const Scalar& scalar, Index channels, std::string_view role) const;
  void require_finite(std::span<const double> numbers, std::string_view role) const;
  void require_alike(const ImageShape& a, const ImageShape& b, std::string_view roles) const;

  /// Checks that a tensor is an image.
  [[nodiscard]] ImageShape shape_of(const Tensor& tensor, std::string_view role = "the image",
                                    TypeSet types = kPixels) const;

  /// The same, to read until the call ends. It is copied if its pixels have gaps, or if its rows
  /// are too short to be runs.
  Image input(const Tensor& tensor, TypeSet types = kPixels, std::string_view role = "the image");
  Image gray_input(const Tensor& tensor, TypeSet types = kPixels,
                   std::string_view role = "the image");

  /// A dense copy of a tensor of any real type and of this shape, in which -1 is any size.
  [[nodiscard]] Tensor numbers(const Tensor& tensor, std::initializer_list<Index> shape,
                               std::string_view role, ElementType type = ElementType::Float32);

  /// Where to write the result, once all inputs are known. That is `out` if it can be.
  Image output(const Tensor& out, const ImageShape& shape, InPlace in_place = InPlace::No);

  /// The same for a result that is no image, and can be written with any strides.
  Tensor output(const Tensor& out, ElementType type, Tensor::Sizes shape);

  /// The result, in `out` if that was given.
  Tensor finish();

  /// The device that the inputs are on, which must then do the work. Null for the host.
  [[nodiscard]] Offload* device() const { return offload_; }

  /// New memory, where the inputs are.
  [[nodiscard]] Tensor allocate_beside(ElementType type, Tensor::Sizes shape) const;

  /// The calling thread's, which functions that call each other share.
  [[nodiscard]] Crew& crew() { return *crew_; }

  /// Has each thread that takes part call make() once, and what that gives with some of the rows.
  /// Those come in long ascending runs. `cost` is about the number of elements that a row touches.
  template <typename Make>
  void for_rows(Index rows, Index cost, const Make& make) {
    struct alignas(kCacheLine) Seat {
      std::optional<decltype(make())> worker;
    };
    std::vector<Seat> seats(crew_->size());
    crew_->for_ranges(rows, grain_for(cost), [&](Index first, Index last, int seat) {
      auto& worker = seats[seat].worker;
      if (!worker) worker.emplace(make());
      for (Index y = first; y < last; ++y) (*worker)(y);
    });
  }

  /// The same for work that needs no state.
  template <typename Work>
  void for_each_row(Index rows, Index cost, const Work& work) {
    crew_->for_ranges(rows, grain_for(cost), [&](Index first, Index last, int /*seat*/) {
      for (Index y = first; y < last; ++y) work(y);
    });
  }

 private:
  static Index grain_for(Index cost) {
    constexpr Index kLeastWork = Index{64} * 1024;
    return ceil_div(kLeastWork, std::max<Index>(cost, 1));
  }

  [[noreturn]] void refuse(fmt::string_view format, fmt::format_args arguments) const;
  [[nodiscard]] bool overlaps_input(const Tensor& out, InPlace in_place) const;
  void require_same_memory(const Tensor& tensor, std::string_view role);

  const char* function_;
  Runs runs_;
  std::shared_ptr<Accelerator> device_;
  std::unique_lock<Accelerator> lock_;
  Offload* offload_ = nullptr;
  StandardFloatMode mode_;
  std::unique_ptr<Crew> own_crew_;  // unless this is within another call
  Crew* crew_;
  std::vector<Tensor> inputs_;
  Tensor out_;
  Tensor draft_;  // the result, unless it is written straight to `out_`
};

/// New memory for a result.
Tensor allocate(ElementType type, Tensor::Sizes shape);
inline Tensor allocate(ElementType type, std::initializer_list<Index> shape) {
  return allocate(type, Tensor::Sizes(shape));
}

}  // namespace redshank::vision
