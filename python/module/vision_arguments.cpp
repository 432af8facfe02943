#include "vision_arguments.h"

#include <algorithm>
#include <limits>
#include <string>
#include <string_view>

#include "arrays.h"
#include "devices.h"

namespace redshank::python {
namespace {

using namespace vision;

/// A str may hold lone surrogates, for which c_str() gives null. They become escapes.
std::string to_utf8(const nb::str& text) {
  const nb::bytes bytes(
      checked(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "backslashreplace")));
  return {bytes.c_str(), bytes.size()};
}

[[noreturn]] void refuse(std::string_view wanted, nb::handle object) {
  constexpr std::size_t kLongest = 60;
  std::string shown = to_utf8(nb::repr(object));
  if (shown.size() > kLongest) shown = std::string("this ") + nb::type_name(object.type()).c_str();
  throw nb::type_error(("expected " + std::string(wanted) + ", not " + shown + '.').c_str());
}

/// `names` are in the order of the enumerators.
template <typename Enum>
void read_name(nb::handle object, std::string_view role,
               std::initializer_list<std::string_view> names, Enum& to) {
  const std::string given = to_utf8(nb::str(object));
  const auto* const found = std::ranges::find(names, given);
  if (found != names.end()) {
    to = static_cast<Enum>(found - names.begin());
    return;
  }

  std::string choices;
  for (const std::string_view& name : names) {
    if (!choices.empty()) choices += &name + 1 == names.end() ? " or " : ", ";
    choices += '\'' + std::string(name) + '\'';
  }
  throw nb::value_error(
      (std::string(role) + " must be " + choices + ", not " + to_utf8(nb::repr(object)) + '.')
          .c_str());
}

nb::object numpy(const char* name) { return nb::module_::import_("numpy").attr(name); }

/// An array of no axes is not one, though it claims to be.
bool is_sequence(nb::handle object) {
  const Tensor array = borrow_array(object);
  return array ? !array.shape().empty() : PySequence_Check(object.ptr()) != 0;
}

/// Whether it is a number, or a flat list of them.
bool is_numbers(nb::handle object) { return nb::cast<int>(numpy("ndim")(object)) <= 1; }

}  // namespace

nb::tuple VisionArguments::items_of(nb::handle object, std::size_t least, std::size_t most,
                                    const char* wanted) {
  if (PySequence_Check(object.ptr()) == 0 || nb::isinstance<nb::str>(object))
    refuse(wanted, object);
  nb::tuple items(object);
  if (items.size() < least || items.size() > most) refuse(wanted, object);
  keepalive_.push_back(items);
  return items;
}

template <typename... Members>
void VisionArguments::read_members(nb::handle object, const char* wanted, Members&... members) {
  const nb::tuple items = items_of(object, sizeof...(members), sizeof...(members), wanted);
  std::size_t next = 0;
  (read(items[next++], members), ...);
}

void VisionArguments::read(nb::handle object, bool& to) {
  to = static_cast<bool>(nb::bool_(object));
}

void VisionArguments::read(nb::handle object, std::int64_t& to) {
  if (PyIndex_Check(object.ptr()) == 0 || !nb::try_cast(object, to))
    refuse("an integer of 64 bits", object);
}

void VisionArguments::read(nb::handle object, int& to) {
  if (PyIndex_Check(object.ptr()) == 0 || !nb::try_cast(object, to))
    refuse("an integer of 32 bits", object);
}

void VisionArguments::read(nb::handle object, double& to) {
  if (!nb::try_cast(object, to)) refuse("a number", object);
}

void VisionArguments::read(nb::handle object, ElementType& to) {
  const Tensor empty = borrow_array(numpy("empty")(0, object));
  if (!empty) refuse("a numeric dtype in the machine's byte order", object);
  to = empty.type();
}

void VisionArguments::read(nb::handle object, Tensor& to) {
  to = borrow_array(object);
  if (!to && !object.is_none()) to = device_tensor_of(object);
  if (to || object.is_none()) return;

  // Such as a list, an image of Pillow's, or an array in the other byte order.
  const nb::object array = numpy("asarray")(object);
  const nb::object dtype = array.attr("dtype");
  const bool is_bool = nb::str(dtype.attr("kind")).equal(nb::str("b"));
  keepalive_.push_back(
      is_bool ? numpy("ascontiguousarray")(numpy("not_equal")(array.attr("view")("u1"), 0))
              : array.attr("astype")(dtype.attr("newbyteorder")("=")));
  to = borrow_array(keepalive_.back());
  if (!to) refuse("an array of numbers", object);
}

void VisionArguments::read(nb::handle object, std::vector<Tensor>& to) {
  for (const nb::handle item :
       items_of(object, 0, std::numeric_limits<std::size_t>::max(), "a list of arrays"))
    read(item, to.emplace_back());
}

void VisionArguments::read(nb::handle object, std::span<const Tensor>& to) {
  read(object, lists_.emplace_back());
  to = lists_.back();
}

void VisionArguments::read(nb::handle object, std::span<const float>& to) {
  const nb::object array = numpy("array")(object, "float32").attr("squeeze")();
  if (!is_numbers(array)) refuse("a vector of numbers", object);
  keepalive_.push_back(array);
  to = borrow_array(array).elements<float>();
}

void VisionArguments::read(nb::handle object, Size& to) {
  if (is_sequence(object)) {
    read_members(object, "(width, height)", to.width, to.height);
  } else {
    read(object, to.width);
    to.height = to.width;
  }
}

void VisionArguments::read(nb::handle object, Rect& to) {
  read_members(object, "(x, y, width, height)", to.x, to.y, to.width, to.height);
}

void VisionArguments::read(nb::handle object, Scalar& to) {
  const nb::tuple items = is_sequence(object)
                              ? items_of(object, 1, to.values.size(), "a number for each channel")
                              : nb::make_tuple(object);
  to.count = static_cast<int>(items.size());
  for (std::size_t c = 0; c < items.size(); ++c) read(items[c], to.values[c]);
  if (to.count == 1) to = to.values[0];
}

void VisionArguments::read(nb::handle object, Operand& to) {
  const Tensor array = borrow_array(object);
  const bool is_image =
      array ? array.shape().size() > 1 : device_tensor_of(object) || !is_numbers(object);
  is_image ? read(object, to.emplace<Tensor>()) : read(object, to.emplace<Scalar>());
}

void VisionArguments::read(nb::handle object, Window& to) {
  PySequence_Check(object.ptr()) == 0 || is_numbers(object) ? read(object, to.emplace<Size>())
                                                            : read(object, to.emplace<Tensor>());
}

void VisionArguments::read(nb::handle object, Border& to) {
  read_members(object, "a border", to.mode, to.value);
  if (to.mode == BorderMode::Undefined) to.valid = &valid_.emplace();
}

void VisionArguments::read(nb::handle object, BorderMode& to) {
  read_name(object, "the border", {"constant", "replicate", "reflect", "reflect_101", "undefined"},
            to);
}

void VisionArguments::read(nb::handle object, Fit& to) {
  read_name(object, "the fit", {"stretch", "letterbox", "center_crop"}, to);
}

void VisionArguments::read(nb::handle object, Format& to) {
  read_name(object, "the format",
            {"gray", "rgb", "bgr", "rgba", "bgra", "nv12", "nv21", "i420", "i444", "yuyv", "uyvy"},
            to);
}

void VisionArguments::read(nb::handle object, Interpolation& to) {
  read_name(object, "the interpolation",
            {"nearest", "linear", "cubic", "area", "pillow_bilinear", "pillow_bicubic"}, to);
}

void VisionArguments::read(nb::handle object, Matrix& to) {
  read_name(object, "the matrix", {"bt601", "bt709", "bt601_full", "bt709_full"}, to);
}

void VisionArguments::read(nb::handle object, Overflow& to) {
  read_name(object, "the overflow", {"saturate", "wrap"}, to);
}

void VisionArguments::read(nb::handle object, TensorLayout& to) {
  read_name(object, "the layout", {"nchw", "nhwc"}, to);
}

void VisionArguments::read(nb::handle object, Threshold& to) {
  read_name(object, "the kind", {"binary", "binary_inv", "trunc", "tozero", "tozero_inv"}, to);
}

void VisionArguments::read(nb::handle object, Arithmetic& to) {
  read_members(object, "options", to.type, to.overflow);
}

void VisionArguments::read(nb::handle object, Canny& to) {
  read_members(object, "options", to.aperture, to.l2_gradient, to.border);
}

void VisionArguments::read(nb::handle object, Conversion& to) {
  read_members(object, "options", to.scale, to.offset, to.overflow);
}

void VisionArguments::read(nb::handle object, CornerSelection& to) {
  read_members(object, "options", to.max_corners, to.quality, to.min_distance, to.use_harris,
               to.response);
}

void VisionArguments::read(nb::handle object, Filtering& to) {
  read_members(object, "options", to.type, to.scale, to.offset, to.border);
}

void VisionArguments::read(nb::handle object, Frame& to) {
  read_members(object, "options", to.pixels, to.format, to.matrix, to.chroma);
}

void VisionArguments::read(nb::handle object, Framing& to) {
  read_members(object, "options", to.crop, to.fit, to.shorter_side);
}

void VisionArguments::read(nb::handle object, Harris& to) {
  read_members(object, "options", to.block_size, to.aperture, to.k, to.border);
}

void VisionArguments::read(nb::handle object, Hog& to) {
  read_members(object, "options", to.window, to.block, to.block_stride, to.cell, to.bins,
               to.signed_gradient, to.gamma_correction, to.stride);
}

void VisionArguments::read(nb::handle object, HogSearch& to) {
  read_members(object, "options", to.threshold, to.scale, to.group_threshold);
}

void VisionArguments::read(nb::handle object, Preprocessing& to) {
  read_members(object, "options", to.framing, to.interpolation, to.color, to.scale, to.mean,
               to.deviation, to.padding, to.layout, to.type);
}

void VisionArguments::read(nb::handle object, Suppression& to) {
  read_members(object, "options", to.iou_threshold, to.score_threshold, to.classes, to.limit);
}

void VisionArguments::read(nb::handle object, Tracking& to) {
  read_members(object, "options", to.window, to.max_level, to.iterations, to.epsilon,
               to.min_eigenvalue, to.guesses);
}

void VisionArguments::read(nb::handle object, Warping& to) {
  read_members(object, "options", to.interpolation, to.border, to.inverse);
}

}  // namespace redshank::python
