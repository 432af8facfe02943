#include "values.h"

#include <nanobind/stl/vector.h>

#include <span>
#include <string>
#include <vector>

#include "redshank/error.h"
#include "redshank/sparse_tensor.h"

namespace redshank::python {
namespace {

/// ONNX Runtime's number for a format, as in OrtSparseFormat.
constexpr int number_of(SparseTensor::Format format) {
  if (format == SparseTensor::Format::Coordinates) return 1;
  return format == SparseTensor::Format::CompressedRows ? 2 : 4;
}

nb::object sparse_class() {
  return nb::module_::import_("redshank._sparse_tensor").attr("SparseTensor");
}

/// Converts the object that is given for one declaration.
class ValueMaker {
 public:
  ValueMaker(const ValueInfo& declared, Keepalive& keepalive, Role role)
      : declared_(declared), keepalive_(keepalive), role_(role) {}

  Value convert(nb::handle object, std::span<const Container> containers) {
    if (containers.empty()) return to_tensor(object, declared_.type);
    if (containers.front().kind == Container::Kind::Map) {
      return to_map(object, containers.front().key_type);
    }
    if (containers.front().kind == Container::Kind::Sequence) {
      return to_sequence(object, containers.subspan(1));
    }
    if (containers.front().kind == Container::Kind::Sparse) return to_sparse_tensor(object);
    return object.is_none() ? Value() : convert(object, containers.subspan(1));
  }

 private:
  Tensor to_tensor(nb::handle object, ElementType type) {
    const auto read = [&](nb::handle array) {
      keepalive_.push_back(nb::borrow(array));
      return type == ElementType::String ? copy_strings(array) : borrow_array(array);
    };
    if (Tensor tensor = read(object)) return tensor;
    return read(call(
        nb::module_::import_("redshank._arrays").attr("to_tensor"),
        nb::make_tuple(to_text(declared_.name), object, to_text(to_string(type)), role_name())));
  }

  SparseTensor to_sparse_tensor(nb::handle object) {
    if (!nb::isinstance(object, sparse_class())) refuse(object, "a SparseTensor");
    const auto part = [&](const char* name, ElementType type) {
      return to_tensor(nb::getattr(object, name), type);
    };
    const auto shape = nb::cast<std::vector<std::int64_t>>(object.attr("_shape"));
    const Tensor values = part("_values", declared_.type);

    switch (nb::cast<int>(object.attr("_format"))) {
      case number_of(SparseTensor::Format::Coordinates):
        return SparseTensor::of_coordinates(shape, values, part("_indices", ElementType::Int64));
      case number_of(SparseTensor::Format::CompressedRows):
        return SparseTensor::of_compressed_rows(shape, values, part("_indices", ElementType::Int64),
                                                part("_row_starts", ElementType::Int64));
      default: return SparseTensor::of_blocks(shape, values, part("_indices", ElementType::Int32));
    }
  }

  Sequence to_sequence(nb::handle object, std::span<const Container> containers) {
    if (!nb::isinstance<nb::list>(object) && !nb::isinstance<nb::tuple>(object)) {
      refuse(object, "a list");
    }
    std::vector<Value> items;
    for (const nb::handle item : object) items.push_back(convert(item, containers));
    return Sequence::of(items);
  }

  Map to_map(nb::handle object, ElementType key_type) {
    if (!nb::isinstance<nb::dict>(object)) refuse(object, "a dict");
    const auto dict = nb::borrow<nb::dict>(object);
    const nb::list keys = dict.keys();
    const nb::list values = dict.values();

    // Any object would pass for a string, but would then match no key that the model knows.
    for (const nb::handle key : keys) {
      const bool is_text = nb::isinstance<nb::str>(key) || nb::isinstance<nb::bytes>(key);
      if (key_type == ElementType::String && !is_text) refuse(key, "a str as a key");
    }
    return Map::of(to_vector(keys, key_type), to_vector(values, declared_.type));
  }

  Tensor to_vector(const nb::list& items, ElementType type) {
    Tensor vector = to_tensor(items, type);
    if (vector.shape().size() != 1) refuse(items[0], "one element");
    return vector;
  }

  [[noreturn]] void refuse(nb::handle object, const std::string& wanted) const {
    throw Error(ErrorCode::InvalidArgument,
                std::string("Unexpected ") + role_name() + " data type. " +
                    (role_ == Role::Input ? "Input '" : "Output '") + declared_.name +
                    "' has a value of type " + Py_TYPE(object.ptr())->tp_name + " where it needs " +
                    wanted + ".");
  }

  [[nodiscard]] const char* role_name() const { return role_ == Role::Input ? "input" : "output"; }

  const ValueInfo& declared_;
  Keepalive& keepalive_;
  Role role_;
};

nb::list to_list(const Tensor& vector) { return nb::list(to_array(vector).attr("tolist")()); }

nb::object to_sparse_object(const SparseTensor& sparse) {
  const std::vector<std::int64_t> shape(sparse.shape().begin(), sparse.shape().end());
  return call(sparse_class().attr("_of"),
              nb::make_tuple(number_of(sparse.format()), shape, to_array(sparse.values()),
                             to_array(sparse.indices()), to_object(sparse.row_starts())));
}

/// Converts one value. The maps of a classifier share their keys, which become objects only once.
class ObjectMaker {
 public:
  explicit ObjectMaker(Access access) : access_(access) {}

  nb::object convert(const Value& value) {
    if (value.is_tensor()) return to_array(value.tensor(), access_);
    if (value.is_map()) return to_dict(value.map());
    if (value.is_sparse_tensor()) return to_sparse_object(value.sparse_tensor());
    if (!value) return nb::none();

    nb::list items;
    for (const Sequence sequence = value.sequence(); const Value& item : sequence.items()) {
      items.append(convert(item));
    }
    return items;
  }

 private:
  nb::dict to_dict(const Map& map) {
    if (Tensor keys = map.keys();
        !keys_ || keys.data() != keys_.data() || keys.size() != keys_.size()) {
      key_objects_ = to_list(keys);
      keys_ = std::move(keys);
    }

    nb::dict dict;
    Py_ssize_t count = 0;
    const auto add = [&](nb::handle value) {
      if (PyDict_SetItem(dict.ptr(), PyList_GET_ITEM(key_objects_.ptr(), count++), value.ptr()) < 0)
        throw nb::python_error();
    };
    if (const Tensor values = map.values(); values.type() == ElementType::Float32) {
      for (const float value : values.elements<float>()) add(checked(PyFloat_FromDouble(value)));
    } else {
      for (const nb::handle value : to_list(values)) add(value);
    }
    return dict;
  }

  Access access_;
  Tensor keys_;
  nb::object key_objects_;
};

}  // namespace

void set_type(ValueInfo& info, nb::handle type) {
  info.type = static_cast<ElementType>(nb::cast<int>(type[0]));
  info.containers.clear();
  for (const nb::handle container : nb::object(type[1])) {
    info.containers.push_back({static_cast<Container::Kind>(nb::cast<int>(container[0])),
                               static_cast<ElementType>(nb::cast<int>(container[1]))});
  }
}

Value to_value(nb::handle object, const ValueInfo& declared, Keepalive& keepalive, Role role) {
  return ValueMaker(declared, keepalive, role).convert(object, declared.containers);
}

nb::object to_object(const Value& value, Access access) {
  return ObjectMaker(access).convert(value);
}

}  // namespace redshank::python
