#include "vision/call.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>
#include <functional>
#include <string>

#include "base/require_memory.h"
#include "base/system.h"
#include "compute/convert.h"
#include "compute/copy.h"
#include "value/device_tensor.h"
#include "vision/offload.h"

namespace redshank::vision {
namespace {

constinit std::atomic<int> thread_count = 0;

/// The crew of the last call that ended. Its workers are still seated if the next comes soon.
constinit std::atomic<Crew*> idle_crew = nullptr;

constinit thread_local Crew* crew_in_use = nullptr;

std::unique_ptr<Crew> take_crew() {
  const int threads = get_num_threads();
  std::unique_ptr<Crew> crew(idle_crew.exchange(nullptr));
  return crew && crew->size() == threads ? std::move(crew) : std::make_unique<Crew>(threads);
}

/// The pool keeps a buffer for a few of its runs, and a frame may go through many functions.
void count_call() {
  constexpr unsigned kCallsPerRun = 4;
  static constinit std::atomic<unsigned> calls = 0;
  if (calls.fetch_add(1, std::memory_order_relaxed) % kCallsPerRun == 0) buffer_pool()->age();
}

std::string names_in(TypeSet types) {
  std::vector<std::string_view> names;
  for (int number = 0; number < 32; ++number) {
    const auto type = static_cast<ElementType>(number);
    if (types.contains(type)) names.push_back(to_string(type));
  }

  std::string list(names.front());
  for (std::size_t i = 1; i < names.size(); ++i)
    list += text("{}{}", i + 1 < names.size() ? ", " : " or ", names[i]);
  return list;
}

Extents extents_of(const ImageShape& shape) {
  Extents extents{shape.height, shape.width};
  if (shape.has_channel_axis) extents.push_back(shape.channels);
  return extents;
}

bool has_packed_rows(const Tensor& tensor, const ImageShape& shape) {
  const Tensor::Sizes strides = tensor.strides();
  return is_aligned(tensor) && (shape.width == 1 || strides[1] == shape.channels) &&
         (shape.channels == 1 || strides[2] == 1);
}

Image image_in(const Tensor& tensor, const ImageShape& shape) {
  return {shape, static_cast<std::byte*>(tensor.data()),
          shape.height == 1 ? shape.row_bytes() : tensor.strides()[0] * shape.element_bytes()};
}

Tensor copy_with_slack(const Tensor& tensor, Crew& crew) {
  require_memory(tensor.size(), static_cast<Index>(size_of(tensor.type())));
  const std::size_t bytes = tensor.size() * size_of(tensor.type());
  Ref<Storage> storage = Storage::allocate(bytes + kSlack, buffer_pool());
  std::byte* const data = storage->owned();
  std::memset(data + bytes, 0, kSlack);

  Tensor copy = make_tensor(tensor.type(), Layout::dense(tensor.shape()), std::move(storage), data);
  compute::copy_elements(tensor, copy, crew);
  return copy;
}

}  // namespace

void set_num_threads(int threads) {
  constexpr int kMostThreads = 4096;
  if (threads < 0 || threads > kMostThreads) {
    fail(ErrorCode::InvalidArgument, "set_num_threads: the number must be from 0 to {}, not {}.",
         kMostThreads, threads);
  }
  thread_count = threads;
}

int get_num_threads() {
  int threads = thread_count;
  if (threads != 0) return threads;
  const int cores = system::available_cores();
  return thread_count.compare_exchange_strong(threads, cores) ? cores : threads;
}

Tensor region(const Tensor& image, Rect rect) {
  const Call call("region");
  call.require_within(rect, call.shape_of(image, "the image", kReals).size(), "the rectangle");

  Layout layout = layout_of(image);
  layout.shape[0] = rect.height;
  layout.shape[1] = rect.width;
  return view_of(image, layout, rect.y * layout.strides[0] + rect.x * layout.strides[1]);
}

Tensor allocate(ElementType type, Tensor::Sizes shape) {
  require_memory(checked_product(shape), static_cast<Index>(size_of(type)));
  return allocate_tensor(type, Layout::dense(shape), buffer_pool());
}

Call::Call(const char* function, Runs runs)
    : function_(function),
      runs_(runs),
      own_crew_(crew_in_use == nullptr ? take_crew() : nullptr),
      crew_(own_crew_ ? own_crew_.get() : crew_in_use) {
  count_call();
  crew_in_use = crew_;
}

Call::~Call() {
  if (!own_crew_) return;
  crew_in_use = nullptr;
  delete idle_crew.exchange(own_crew_.release());
}

void Call::refuse(fmt::string_view format, fmt::format_args arguments) const {
  fail(ErrorCode::InvalidArgument, "{}: {}", function_, format_arguments(format, arguments));
}

void Call::require_type(ElementType type, TypeSet types, std::string_view role) const {
  if (types.contains(type)) return;
  require(false, "{} is {} but must be {}.", role, to_string(type), names_in(types));
}

void Call::require_size(Size size, std::string_view role, Index most) const {
  require(std::min(size.width, size.height) >= 1 && std::max(size.width, size.height) <= most,
          "{} is {} wide and {} high, but each must be from 1 to {}.", role, size.width,
          size.height, most);
}

void Call::require_within(Rect rect, Size size, std::string_view role) const {
  require_size({rect.width, rect.height}, role);
  require(rect.x >= 0 && rect.y >= 0 && rect.x <= size.width - rect.width &&
              rect.y <= size.height - rect.height,
          "{} of {}x{} at ({}, {}) is not within the image of {}x{}.", role, rect.width,
          rect.height, rect.x, rect.y, size.width, size.height);
}

void Call::require_channels(const Scalar& scalar, Index channels, std::string_view role) const {
  require(scalar.count == 1 || scalar.count == channels, "{} has {} numbers, but there {}.", role,
          scalar.count, channels == 1 ? "is one channel" : text("are {} channels", channels));
}

void Call::require_finite(std::span<const double> numbers, std::string_view role) const {
  for (const double number : numbers)
    require(std::isfinite(number), "{} must be finite, but holds {}.", role, number);
}

void Call::require_alike(const ImageShape& a, const ImageShape& b, std::string_view roles) const {
  if (a.size() == b.size() && a.channels == b.channels) return;
  require(false, "{} must have one shape, but are {} and {}.", roles, to_string(extents_of(a)),
          to_string(extents_of(b)));
}

ImageShape Call::shape_of(const Tensor& tensor, std::string_view role, TypeSet types) const {
  require(tensor.is_tensor(), "{} is missing.", role);
  require_type(tensor.type(), types, role);

  const Tensor::Sizes shape = tensor.shape();
  if (shape.size() != 2 && (shape.size() != 3 || shape[2] < 1 || shape[2] > kMostChannels)) {
    require(false,
            "{} has shape {}, but must be height x width, or height x width x 1 to 4 channels.",
            role, to_string(shape));
  }
  require_size({shape[1], shape[0]}, role);
  return {shape[1], shape[0], shape.size() == 3 ? shape[2] : 1, tensor.type(), shape.size() == 3};
}

/// The first input decides.
void Call::require_same_memory(const Tensor& tensor, std::string_view role) {
  Accelerator* const device = device_of(tensor);
  require(device == nullptr || runs_ == Runs::Anywhere,
          "{} is on a device, but this function runs only on the CPU. Download it first.", role);
  if (device != nullptr && inputs_.empty()) {
    device_ = device->shared_from_this();
    lock_ = std::unique_lock(*device);
    offload_ = &dynamic_cast<Offload&>(*device);
  }
  require(device == device_.get(), "{} must be {}, as the first image is.", role,
          device_ ? "on the same device" : "on the host");
}

Tensor Call::allocate_beside(ElementType type, Tensor::Sizes shape) const {
  return device_ ? allocate_on(*device_, type, Layout::dense(shape)) : allocate(type, shape);
}

Image Call::input(const Tensor& tensor, TypeSet types, std::string_view role) {
  // A kernel that skips a margin, as FAST's does, needs a little more than a run.
  constexpr Index kLeastRow = kernels::kLeastRun + 8;

  const ImageShape shape = shape_of(tensor, role, types);
  require_same_memory(tensor, role);
  if (device_) {
    const bool is_packed = has_packed_rows(tensor, shape);
    return image_in(
        inputs_.emplace_back(is_packed ? tensor : compute::dense_copy(tensor, *device_)), shape);
  }

  const bool serves = has_packed_rows(tensor, shape) && shape.row_elements() >= kLeastRow;
  return image_in(inputs_.emplace_back(serves ? tensor : copy_with_slack(tensor, *crew_)), shape);
}

Image Call::gray_input(const Tensor& tensor, TypeSet types, std::string_view role) {
  const Image image = input(tensor, types, role);
  require(image.channels == 1, "{} has {} channels, but must have one.", role, image.channels);
  return image;
}

Tensor Call::numbers(const Tensor& tensor, std::initializer_list<Index> shape,
                     std::string_view role, ElementType type) {
  require(tensor.is_tensor(), "{} is missing.", role);
  require(kReals.contains(tensor.type()), "{} must be numbers, not {}.", role,
          to_string(tensor.type()));
  if (!std::ranges::equal(shape, tensor.shape(),
                          [](Index wanted, Index size) { return wanted < 0 || wanted == size; })) {
    std::string wanted;
    for (const Index size : shape)
      wanted += text("{}{}", wanted.empty() ? "" : ",", size < 0 ? "any" : text("{}", size));
    require(false, "the shape of {} is {}, but must be ({}).", role, to_string(tensor.shape()),
            wanted);
  }

  Tensor result = allocate(type, tensor.shape());
  const Tensor dense = compute::dense_copy(tensor, *crew_);
  compute::convert(dense.type(), dense.data(), type, result.data(), dense.size());
  return result;
}

bool Call::overlaps_input(const Tensor& out, InPlace in_place) const {
  const std::span<const std::byte> written = footprint(out);
  return std::ranges::any_of(inputs_, [&](const Tensor& input) {
    if (in_place == InPlace::Yes && input.data() == out.data() &&
        size_of(input.type()) == size_of(out.type()) && layout_of(input) == layout_of(out))
      return false;
    const std::span<const std::byte> read = footprint(input);
    return std::less()(read.data(), written.data() + written.size()) &&
           std::less()(written.data(), read.data() + read.size());
  });
}

Image Call::output(const Tensor& out, const ImageShape& shape, InPlace in_place) {
  if (!out) return image_in(draft_ = allocate_beside(shape.type, extents_of(shape)), shape);

  require_alike(shape_of(out, "out", shape.type), shape, "out and the result");
  require_same_memory(out, "out");
  out_ = out;
  if (has_packed_rows(out, shape) && !overlaps_input(out, in_place)) return image_in(out, shape);
  return image_in(draft_ = allocate_beside(shape.type, out.shape()), shape);
}

Tensor Call::output(const Tensor& out, ElementType type, Tensor::Sizes shape) {
  if (!out) return draft_ = allocate_beside(type, shape);

  require_type(out.type(), type, "out");
  if (!std::ranges::equal(out.shape(), shape))
    require(false, "out has shape {}, but must have {}.", to_string(out.shape()), to_string(shape));
  require_same_memory(out, "out");
  out_ = out;
  if (is_aligned(out) && !overlaps_input(out, InPlace::No)) return out;
  return draft_ = allocate_beside(type, shape);
}

Tensor Call::finish() {
  if (out_ && draft_) compute::copy_elements(draft_, out_, *crew_);
  if (device_) device_->submit();
  return std::move(out_ ? out_ : draft_);
}

}  // namespace redshank::vision
