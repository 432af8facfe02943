#include "redshank/device.h"

#include "compute/copy.h"
#include "session/providers.h"
#include "value/device_tensor.h"

namespace redshank {
namespace {

gpu::Context& context_of(const std::shared_ptr<Accelerator>& device) {
  return dynamic_cast<gpu::Context&>(*device);
}

/// Calls action(driver) while the device is locked.
auto with_opencl(const std::shared_ptr<Accelerator>& device, const auto& action) {
  const std::scoped_lock lock(*device);
  return action(context_of(device).opencl());
}

/// Throws unless this is a tensor, which lies within its buffer if it is on a device.
void check(const Tensor& tensor) {
  if (!tensor) fail(ErrorCode::InvalidArgument, "A tensor is needed, not a handle to nothing.");
  device_of(tensor);
}

/// The dense layout of a tensor that a caller describes. Throws if there can be none.
Layout checked_layout(ElementType type, Tensor::Sizes shape) {
  std::byte unread{};
  return layout_of(Tensor::borrow(type, shape, &unread));
}

}  // namespace

Device::Device(const Provider& provider) : device_(open_provider(provider)) {}

std::optional<Device> Device::of(const Tensor& tensor) {
  Accelerator* const device = device_of(tensor);
  return device != nullptr ? std::optional(Device(device->shared_from_this())) : std::nullopt;
}

std::string_view Device::kind() const { return device_->kind(); }
std::string Device::name() const { return context_of(device_).description().name; }
bool Device::is_software() const { return context_of(device_).description().is_software; }

Tensor Device::allocate(ElementType type, Tensor::Sizes shape) const {
  return allocate_on(*device_, type, checked_layout(type, shape));
}

Tensor Device::upload(const Tensor& tensor) const {
  check(tensor);
  return compute::dense_copy(tensor, *device_);
}

void Device::wait() const { context_of(device_).wait(); }

void* Device::queue() const {
  return with_opencl(device_, [](gpu::OpenClDriver& driver) { return driver.queue(); });
}

Tensor Device::borrow(void* buffer, ElementType type, Tensor::Sizes shape,
                      std::size_t byte_offset) const {
  const std::shared_ptr<std::byte> memory = context_of(device_).adopt(buffer);
  if (std::cmp_greater(byte_offset, locate(memory.get()).size))
    fail(ErrorCode::InvalidArgument, "The offset {} is beyond the OpenCL buffer.", byte_offset);
  Tensor tensor = Tensor::borrow(type, shape, memory.get() + byte_offset, {}, memory);
  check(tensor);
  return tensor;
}

Device::Place Device::place_of(const Tensor& tensor) const {
  if (device_of(tensor) != device_.get())
    fail(ErrorCode::InvalidArgument, "The tensor is not on this device.");
  const DevicePlace place = locate(tensor.data());
  return with_opencl(device_, [&](gpu::OpenClDriver&) {
    return Place{place.buffer, static_cast<std::size_t>(place.offset)};
  });
}

void Device::wait_for(void* event) const {
  with_opencl(device_, [&](gpu::OpenClDriver& driver) { driver.await(event); });
}

void* Device::event() const {
  return with_opencl(device_, [](gpu::OpenClDriver& driver) { return driver.mark(); });
}

Tensor Device::map(const Tensor& tensor) const {
  const Place place = place_of(tensor);
  if (tensor.size() == 0) return Tensor::allocate(tensor.type(), tensor.shape());
  const std::span<const std::byte> bytes = footprint(tensor);
  const Index before = static_cast<const std::byte*>(tensor.data()) - bytes.data();

  // The mapping is ended before the tensor is let go of.
  struct Mapped {
    Tensor tensor;
    std::shared_ptr<void> mapping;
  };
  const auto mapped = std::make_shared<Mapped>(
      Mapped{tensor, with_opencl(device_, [&](gpu::OpenClDriver& driver) {
               return driver.map(place.buffer, static_cast<Index>(place.byte_offset) - before,
                                 std::ssize(bytes));
             })});
  return Tensor::borrow(tensor.type(), tensor.shape(),
                        static_cast<std::byte*>(mapped->mapping.get()) + before, tensor.strides(),
                        mapped);
}

Tensor download(const Tensor& tensor) {
  check(tensor);
  Crew alone;
  return compute::dense_copy(tensor, alone);
}

void copy(const Tensor& from, const Tensor& to) {
  check(from);
  check(to);
  if (from.type() != to.type() || !std::ranges::equal(from.shape(), to.shape()) ||
      from.type() == ElementType::String) {
    fail(ErrorCode::InvalidArgument, "A tensor of {} {} cannot be copied to one of {} {}.",
         to_string(from.type()), to_string(from.shape()), to_string(to.type()),
         to_string(to.shape()));
  }
  Crew alone;
  compute::copy_elements(from, to, alone);
}

}  // namespace redshank
