#include "devices.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "base/accelerator.h"
#include "gil.h"
#include "names.h"
#include "redshank/device.h"

namespace redshank::python {
namespace {

using Shape = std::vector<std::int64_t>;

// Whoever has a device's lock may be waiting for the GIL, in an operator of Python's.
using Unlocked = nb::call_guard<WithoutGil>;

void* to_handle(std::uintptr_t number) {
  return reinterpret_cast<void*>(number);  // NOLINT(performance-no-int-to-ptr)
}

std::uintptr_t to_number(const void* handle) { return reinterpret_cast<std::uintptr_t>(handle); }

Tensor any_tensor(nb::handle object) {
  Tensor tensor = device_tensor_of(object);
  if (!tensor) tensor = borrow_array(object);
  if (!tensor) throw nb::type_error("An array of numbers is needed.");
  return tensor;
}

/// `address` is one that a DeviceTensor gave, or else a cl_mem.
Tensor tensor_at(const Device& device, std::uintptr_t address, int type, const Shape& shape,
                 std::size_t offset) {
  if (!is_on_device(to_handle(address)))
    return device.borrow(to_handle(address), static_cast<ElementType>(type), shape, offset);
  Tensor tensor =
      Tensor::borrow(static_cast<ElementType>(type), shape, to_handle(address + offset));
  Device::of(tensor);  // which checks it
  return tensor;
}

void bind_tensor(nb::module_& module) {
  nb::class_<Tensor>(module, "DeviceTensor")
      .def_prop_ro(
          "shape",
          [](const Tensor& self) { return Shape(self.shape().begin(), self.shape().end()); })
      .def_prop_ro("element_type", [](const Tensor& self) { return static_cast<int>(self.type()); })
      .def_prop_ro("address", [](const Tensor& self) { return to_number(self.data()); })
      // NOLINTNEXTLINE(bugprone-unchecked-optional-access): no other tensor is given this class
      .def_prop_ro("device", [](const Tensor& self) { return *Device::of(self); })
      .def("download",
           [](const Tensor& self) { return to_array(without_gil([&] { return download(self); })); })
      .def("overwrite", [](const Tensor& self, nb::handle object) {
        const Tensor source = any_tensor(object);
        without_gil([&] { copy(source, self); });
      });
}

}  // namespace

Tensor device_tensor_of(nb::handle object) {
  const nb::object content = nb::getattr(object, "_content", object);
  return nb::isinstance<Tensor>(content) ? nb::cast<Tensor>(content) : Tensor();
}

nb::object to_array_or_device_tensor(Tensor tensor) {
  return is_on_device(tensor.data()) ? nb::cast(std::move(tensor)) : to_array(std::move(tensor));
}

void bind_devices(nb::module_& module) {
  bind_tensor(module);
  nb::class_<Device>(module, "Device")
      .def(
          "__init__",
          [](Device* self, const std::string& provider,
             const std::map<std::string, std::string>& options) {
            new (self) Device({provider, options});
          },
          Unlocked())
      .def_prop_ro("kind", &Device::kind)
      .def_prop_ro("name", [](const Device& self) { return to_text(self.name()); })
      .def_prop_ro("is_software", &Device::is_software)
      .def("upload",
           [](const Device& self, nb::handle object) {
             const Tensor source = any_tensor(object);
             return without_gil([&] { return self.upload(source); });
           })
      .def("wait", &Device::wait, Unlocked())
      .def("tensor_at", &tensor_at, Unlocked())
      .def(
          "queue", [](const Device& self) { return to_number(self.queue()); }, Unlocked())
      .def(
          "event", [](const Device& self) { return to_number(self.event()); }, Unlocked())
      .def(
          "wait_for",
          [](const Device& self, std::uintptr_t event) { self.wait_for(to_handle(event)); },
          Unlocked())
      .def(
          "place_of",
          [](const Device& self, const Tensor& tensor) {
            const auto [buffer, offset] = self.place_of(tensor);
            return std::pair(to_number(buffer), offset);
          },
          Unlocked())
      .def("map", [](const Device& self, const Tensor& tensor) {
        return to_array(without_gil([&] { return self.map(tensor); }));
      });
}

}  // namespace redshank::python
