// This uses NumPy's own API. Going through DLPack or the buffer protocol takes as long as a small
// model does to run, and the buffer protocol has no bfloat16.
#include "arrays.h"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "names.h"

namespace redshank::python {
namespace {

static_assert(std::is_same_v<npy_intp, std::int64_t>);

struct Correspondence {
  ElementType type;
  int number;
};

// `long` and `long long` have different numbers, although they have one size.
constexpr auto kTypes = std::to_array<Correspondence>({
    {ElementType::Float32, NPY_FLOAT32},
    {ElementType::Int64, NPY_INT64},
    {ElementType::Int32, NPY_INT32},
    {ElementType::Bool, NPY_BOOL},
    {ElementType::Float16, NPY_FLOAT16},
    {ElementType::Float64, NPY_FLOAT64},
    {ElementType::UInt8, NPY_UINT8},
    {ElementType::Int8, NPY_INT8},
    {ElementType::UInt16, NPY_UINT16},
    {ElementType::Int16, NPY_INT16},
    {ElementType::UInt32, NPY_UINT32},
    {ElementType::UInt64, NPY_UINT64},
    {ElementType::Complex64, NPY_COMPLEX64},
    {ElementType::Complex128, NPY_COMPLEX128},
    {ElementType::Int64, NPY_LONGLONG},
    {ElementType::UInt64, NPY_ULONGLONG},
});

ElementType type_of(PyArrayObject* array) {
  const auto* const found = std::ranges::find(kTypes, PyArray_TYPE(array), &Correspondence::number);
  if (found != kTypes.end()) return found->type;

  // The rest are those of ml_dtypes, which has the same names for them.
  constexpr std::string_view kPackage = "ml_dtypes.";
  const std::string_view name = PyArray_DESCR(array)->typeobj->tp_name;
  if (!name.starts_with(kPackage)) return ElementType::Undefined;
  for (auto number = static_cast<int>(ElementType::BFloat16);; ++number) {
    const auto type = static_cast<ElementType>(number);
    if (size_of(type) == 0) return ElementType::Undefined;
    if (to_string(type) == name.substr(kPackage.size())) return type;
  }
}

/// A new reference to the dtype.
PyArray_Descr* dtype_of(ElementType type) {
  const auto* const found = std::ranges::find(kTypes, type, &Correspondence::type);
  if (found != kTypes.end()) return PyArray_DescrFromType(found->number);

  const nb::object scalar = nb::module_::import_("ml_dtypes").attr(to_text(to_string(type)));
  PyArray_Descr* dtype = nullptr;
  if (PyArray_DescrConverter(scalar.ptr(), &dtype) == NPY_FAIL) throw nb::python_error();
  return dtype;
}

/// NumPy takes any byte but 0 for true, and Pillow's bitmaps hold 255. Redshank needs 0 or 1.
bool holds_plain_booleans(PyArrayObject* array) {
  if (!PyArray_ISONESEGMENT(array)) return false;
  const std::span bytes(static_cast<const std::uint8_t*>(PyArray_DATA(array)), PyArray_SIZE(array));
  std::uint8_t bits = 0;
  for (const std::uint8_t byte : bytes) bits |= byte;
  return bits <= 1;
}

std::span<PyObject*> objects_in(nb::handle dense_array) {
  auto* const array = reinterpret_cast<PyArrayObject*>(dense_array.ptr());
  return {static_cast<PyObject**>(PyArray_DATA(array)),
          static_cast<std::size_t>(PyArray_SIZE(array))};
}

std::string_view characters_of(nb::handle item, Keepalive& keepalive) {
  if (!nb::isinstance<nb::bytes>(item)) return from_name(nb::str(item), keepalive);
  const auto bytes = nb::borrow<nb::bytes>(item);
  keepalive.push_back(bytes);
  return {bytes.c_str(), bytes.size()};
}

nb::object to_string_array(const Tensor& tensor) {
  const Tensor::Sizes shape = tensor.shape();
  nb::object array =
      checked(PyArray_SimpleNew(static_cast<int>(shape.size()), shape.data(), NPY_OBJECT));
  std::ranges::transform(tensor.elements<std::string_view>(), objects_in(array).begin(),
                         [](std::string_view string) { return to_name(string).release().ptr(); });
  return array;
}

nb::object to_shared_array(Tensor tensor) {
  const Tensor::Sizes shape = tensor.shape();
  nb::object array = checked(PyArray_NewFromDescr(
      &PyArray_Type, dtype_of(tensor.type()), static_cast<int>(shape.size()), shape.data(),
      /*strides=*/nullptr, tensor.data(), NPY_ARRAY_WRITEABLE, /*obj=*/nullptr));

  nb::capsule owner(new Tensor(std::move(tensor)),
                    [](void* kept) noexcept { delete static_cast<Tensor*>(kept); });
  if (PyArray_SetBaseObject(reinterpret_cast<PyArrayObject*>(array.ptr()), owner.release().ptr()) <
      0) {
    throw nb::python_error();
  }
  return array;
}

Tensor view_of(PyArrayObject* array, ElementType type) {
  if (type == ElementType::Undefined || PyArray_ISBYTESWAPPED(array)) return {};

  const auto rank = static_cast<std::size_t>(PyArray_NDIM(array));
  const Tensor::Sizes shape(PyArray_DIMS(array), rank);
  if (PyArray_IS_C_CONTIGUOUS(array)) return Tensor::borrow(type, shape, PyArray_DATA(array));

  const npy_intp item_size = PyArray_ITEMSIZE(array);
  std::array<std::int64_t, NPY_MAXDIMS> strides{};
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const npy_intp bytes = PyArray_STRIDES(array)[axis];
    if (bytes % item_size != 0) return {};
    strides[axis] = bytes / item_size;
  }
  return Tensor::borrow(type, shape, PyArray_DATA(array), {strides.data(), rank});
}

}  // namespace

void import_numpy() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
}

Tensor borrow_array(nb::handle object) {
  if (PyArray_Check(object.ptr()) == 0) return {};
  auto* const array = reinterpret_cast<PyArrayObject*>(object.ptr());
  const ElementType type = type_of(array);
  if (type == ElementType::Bool && !holds_plain_booleans(array)) return {};
  return view_of(array, type);
}

Tensor borrow_destination(nb::handle object) {
  if (PyArray_Check(object.ptr()) == 0) return {};
  auto* const array = reinterpret_cast<PyArrayObject*>(object.ptr());
  return PyArray_ISWRITEABLE(array) ? view_of(array, type_of(array)) : Tensor();
}

Tensor copy_strings(nb::handle object) {
  if (PyArray_Check(object.ptr()) == 0) return {};
  auto* const array = reinterpret_cast<PyArrayObject*>(object.ptr());
  constexpr std::array<int, 4> kTextTypes{NPY_OBJECT, NPY_UNICODE, NPY_STRING, NPY_VSTRING};
  if (std::ranges::find(kTextTypes, PyArray_TYPE(array)) == kTextTypes.end()) return {};

  // A copy, as str() may run code that changes the original.
  const nb::object objects = checked(PyArray_FromArray(array, PyArray_DescrFromType(NPY_OBJECT),
                                                       NPY_ARRAY_CARRAY | NPY_ARRAY_ENSURECOPY));
  auto* const copy = reinterpret_cast<PyArrayObject*>(objects.ptr());

  Keepalive keepalive;
  std::vector<std::string_view> strings;
  strings.reserve(PyArray_SIZE(copy));
  for (PyObject* const item : objects_in(objects)) {
    strings.push_back(characters_of(item != nullptr ? item : Py_None, keepalive));
  }
  return Tensor::of_strings({PyArray_DIMS(copy), static_cast<std::size_t>(PyArray_NDIM(copy))},
                            strings);
}

nb::object to_array(Tensor tensor, Access access) {
  nb::object array = tensor.type() == ElementType::String ? to_string_array(tensor)
                                                          : to_shared_array(std::move(tensor));
  if (access == Access::ReadOnly) {
    PyArray_CLEARFLAGS(reinterpret_cast<PyArrayObject*>(array.ptr()), NPY_ARRAY_WRITEABLE);
  }
  return array;
}

}  // namespace redshank::python
