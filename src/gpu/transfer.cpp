// Copies to, from and within a device.
//
// The bus takes only dense bytes. Whatever else the host's side needs is done there, and whatever
// the device's needs is done by a kernel.

#include <array>

#include "compute/copy.h"
#include "gpu/map.h"
#include "value/device_tensor.h"

namespace redshank::gpu {
namespace {

bool is_narrow(const void* address) { return locate(address).floats == FloatStorage::Float16; }

Index bytes_in(const Layout& layout, std::size_t element_size) {
  return checked_multiply(layout.size(), static_cast<Index>(element_size));
}

bool has_strides(const Layout& layout, const Extents& strides) {
  return Layout{layout.shape, strides}.is_dense(layout.order());
}

void copy_on_host(const Transfer& copy) {
  Crew alone;
  compute::Copy(copy.shape, copy.from_strides, copy.to_strides, copy.element_size)(copy.from,
                                                                                   copy.to, alone);
}

void copy_on_device(Context& context, const Transfer& copy) {
  Walk walk(copy.shape, {copy.to_strides, copy.from_strides});
  if (is_narrow(copy.from) || is_narrow(copy.to)) {
    map_floats(context, walk, Launch{}, "", "x0", std::array{const_cast<void*>(copy.from)},
               copy.to);
    return;
  }

  // Bits are moved as integers, which a device leaves alone, and as many at once as can be.
  const auto addresses =
      reinterpret_cast<std::uintptr_t>(copy.from) | reinterpret_cast<std::uintptr_t>(copy.to);
  std::size_t size = copy.element_size;
  for (const std::size_t wider : {16, 4}) {
    const auto count = static_cast<Index>(wider / size);
    if (count > 1 && addresses % wider == 0 && walk.step(0) == 1 && walk.step(1) == 1 &&
        walk.divides(0, count) && walk.divides(1, count)) {
      walk.widen(count);
      size = wider;
    }
  }

  Launch launch{};
  launch.write("y", copy.to, element_of_size(size));
  map_elements(context, walk, std::move(launch), "x0",
               std::array{TypedInput{copy.from, element_of_size(size)}});
}

/// Writes the elements at `from` to the device, in the layout `dense`.
void upload_dense(Context& context, const void* from, const Extents& strides, void* to,
                  const Layout& dense, std::size_t element_size) {
  const auto bytes = static_cast<std::size_t>(bytes_in(dense, element_size));
  if (has_strides(dense, strides)) {
    context.write(to, {static_cast<const std::byte*>(from), bytes});
    return;
  }
  const Buffer staged(bytes);
  copy_on_host({dense.shape, from, strides, staged.data(), dense.strides, element_size});
  context.write(to, {staged.data(), bytes});
}

void copy_to_device(Context& context, const Transfer& copy) {
  const Layout target{copy.shape, copy.to_strides};
  const Compact source({copy.shape, copy.from_strides});
  if (source.distinct.shape == copy.shape && target.is_dense(target.order()) &&
      !is_narrow(copy.to)) {
    upload_dense(context, copy.from, copy.from_strides, copy.to, target, copy.element_size);
    return;
  }

  const auto staged = context.allocate(bytes_in(source.distinct, copy.element_size));
  upload_dense(context, copy.from, copy.from_strides, staged.get(), source.distinct,
               copy.element_size);
  copy_on_device(context, {copy.shape, staged.get(), source.whole.strides, copy.to, copy.to_strides,
                           copy.element_size});
}

void copy_to_host(Context& context, const Transfer& copy) {
  Layout source{copy.shape, copy.from_strides};
  const void* from = copy.from;
  std::shared_ptr<std::byte> gathered;
  if (!source.is_dense(source.order()) || is_narrow(from)) {
    source = Layout::dense(copy.shape, Layout{copy.shape, copy.to_strides}.order());
    gathered = context.allocate(bytes_in(source, copy.element_size));
    copy_on_device(context, {copy.shape, from, copy.from_strides, gathered.get(), source.strides,
                             copy.element_size});
    from = gathered.get();
  }

  const auto bytes = static_cast<std::size_t>(bytes_in(source, copy.element_size));
  if (has_strides(source, copy.to_strides)) {
    context.read(from, {static_cast<std::byte*>(copy.to), bytes});
    return;
  }
  const Buffer staged(bytes);
  context.read(from, {staged.data(), bytes});
  copy_on_host(
      {copy.shape, staged.data(), source.strides, copy.to, copy.to_strides, copy.element_size});
}

}  // namespace

void Context::copy(const Transfer& transfer) {
  if (transfer.shape.contains(0)) return;
  Accelerator* const source = device_at(transfer.from);
  if (source != nullptr && source != this) {
    const Layout dense = Layout::dense(transfer.shape);
    const Buffer staged(bytes_in(dense, transfer.element_size));
    source->copy({dense.shape, transfer.from, transfer.from_strides, staged.data(), dense.strides,
                  transfer.element_size});
    copy({dense.shape, staged.data(), dense.strides, transfer.to, transfer.to_strides,
          transfer.element_size});
    return;
  }

  const std::scoped_lock lock(*this);
  if (source == nullptr) {
    copy_to_device(*this, transfer);
  } else if (is_on_device(transfer.to)) {
    copy_on_device(*this, transfer);
  } else {
    copy_to_host(*this, transfer);
  }
}

}  // namespace redshank::gpu
