#include "values.h"

#include <span>
#include <string>
#include <vector>

#include "arrays.h"
#include "redshank/error.h"

namespace redshank::python {
namespace {

/// Converts what is fed to one input.
class InputConverter {
 public:
  InputConverter(const ValueInfo& declared, Keepalive& keepalive)
      : declared_(declared), keepalive_(keepalive) {}

  Value convert(nb::handle object, std::span<const Container> containers) {
    if (containers.empty()) return to_tensor(object, declared_.type);
    if (containers.front().kind == Container::Kind::Map) {
      return to_map(object, containers.front().key_type);
    }
    if (containers.front().kind == Container::Kind::Sequence) {
      return to_sequence(object, containers.subspan(1));
    }
    return object.is_none() ? Value() : convert(object, containers.subspan(1));
  }

 private:
  Tensor to_tensor(nb::handle object, ElementType type) {
    const auto read = [&](nb::handle array) {
      keepalive_.push_back(nb::borrow(array));
      return type == ElementType::String ? copy_strings(array) : borrow_array(array);
    };
    if (Tensor tensor = read(object)) return tensor;
    return read(nb::module_::import_("redshank._arrays")
                    .attr("to_input")(to_text(declared_.name), object, to_text(to_string(type))));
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
                "Unexpected input data type. Input '" + declared_.name + "' has a value of type " +
                    Py_TYPE(object.ptr())->tp_name + " where it needs " + wanted + ".");
  }

  const ValueInfo& declared_;
  Keepalive& keepalive_;
};

nb::list to_list(const Tensor& vector) { return nb::list(to_array(vector).attr("tolist")()); }

/// Converts one output. The maps of a classifier share their keys, which become objects only once.
class OutputConverter {
 public:
  nb::object convert(const Value& value) {
    if (value.is_tensor()) return to_array(value.tensor());
    if (value.is_map()) return to_dict(value.map());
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

  Tensor keys_;
  nb::object key_objects_;
};

}  // namespace

Value to_value(nb::handle object, const ValueInfo& declared, Keepalive& keepalive) {
  return InputConverter(declared, keepalive).convert(object, declared.containers);
}

nb::object to_object(const Value& value) { return OutputConverter().convert(value); }

}  // namespace redshank::python
