#include "vision.h"

#include <nanobind/stl/vector.h>

#include <string>
#include <tuple>
#include <utility>

#include "arrays.h"
#include "devices.h"
#include "gil.h"
#include "vision_arguments.h"

namespace redshank::python {
namespace {

using namespace vision;

/// Which argument a function writes to.
enum class Writes { Nothing, Second, Last };

nb::object to_python(int number) { return nb::int_(number); }
nb::object to_python(Point point) { return nb::make_tuple(point.x, point.y); }

nb::object to_python(const Tensor& tensor) {
  nb::object object = to_array_or_device_tensor(tensor);
  if (!nb::isinstance<Tensor>(object)) return object;
  return nb::module_::import_("redshank._ort_value").attr("OrtValue")(object);
}

nb::object to_python(const std::vector<Tensor>& tensors) {
  nb::list arrays;
  for (const Tensor& tensor : tensors) arrays.append(to_python(tensor));
  return arrays;
}

nb::object to_python(const Moments& moments) {
  return nb::make_tuple(moments.mean, moments.deviation);
}

nb::object to_python(const Extremes& extremes) {
  return nb::make_tuple(extremes.min, extremes.max, to_python(extremes.min_location),
                        to_python(extremes.max_location));
}

nb::object to_python(const Detections& found) {
  return nb::make_tuple(to_array(found.boxes), to_array(found.scores));
}

nb::object to_python(const Tracks& tracks) {
  return nb::make_tuple(to_array(tracks.points), to_array(tracks.found), to_array(tracks.errors));
}

nb::object with_valid(nb::object result, const std::optional<Rect>& valid) {
  if (!valid) return result;
  return nb::module_::import_("redshank.vision._arguments")
      .attr("with_valid")(result, nb::make_tuple(valid->x, valid->y, valid->width, valid->height));
}

/// The array that a call writes to, or None.
nb::object destination_in(const nb::args& objects, Writes writes) {
  if (writes == Writes::Nothing) return nb::none();
  nb::object array = objects[writes == Writes::Second ? 1 : objects.size() - 1];
  if (!array.is_none() && !borrow_destination(array) && !device_tensor_of(array))
    throw nb::value_error("the result needs a writable NumPy array, in the machine's byte order.");
  return array;
}

/// These errors have nothing to do with ONNX Runtime, so they are Python's own.
[[noreturn]] void rethrow_from(const char* function) {
  try {
    throw;
  } catch (const Error& error) {
    throw nb::value_error(error.what());
  } catch (const nb::builtin_exception& error) {
    throw nb::builtin_exception(error.type(),
                                (function + (": " + std::string(error.what()))).c_str());
  } catch (const std::bad_alloc&) {
    PyErr_Format(PyExc_MemoryError, "%s: there is not enough memory.", function);
    throw nb::python_error();
  }
}

template <typename Result, typename... Parameters>
nb::object call_with(Result (*function)(Parameters...), const nb::args& objects, Writes writes) {
  if (objects.size() != sizeof...(Parameters)) throw nb::type_error("wrong number of arguments.");
  const nb::object destination = destination_in(objects, writes);

  VisionArguments arguments;
  std::tuple<std::remove_cvref_t<Parameters>...> values;
  std::apply([&, next = std::size_t{0}](
                 auto&... value) mutable { (arguments.read(objects[next++], value), ...); },
             values);

  const auto run = [&] { return std::apply(function, values); };
  if constexpr (std::is_void_v<Result>) {
    without_gil(run);
    return nb::none();
  } else {
    const Result result = without_gil(run);
    return with_valid(destination.is_none() ? to_python(result) : destination, arguments.valid());
  }
}

template <auto Function, Writes Written = Writes::Last>
void bind(nb::module_& module, const char* name) {
  module.def(name, [name](const nb::args& objects) {
    try {
      return call_with(Function, objects, Written);
    } catch (...) {
      rethrow_from(name);
    }
  });
}

}  // namespace

void bind_vision(nb::module_& module) {
  nb::module_ functions = module.def_submodule("vision");
  bind<set_num_threads, Writes::Nothing>(functions, "set_num_threads");
  bind<get_num_threads, Writes::Nothing>(functions, "get_num_threads");
  bind<add>(functions, "add");
  bind<subtract>(functions, "subtract");
  bind<multiply>(functions, "multiply");
  bind<absdiff>(functions, "absdiff");
  bind<bitwise_and>(functions, "bitwise_and");
  bind<bitwise_or>(functions, "bitwise_or");
  bind<bitwise_xor>(functions, "bitwise_xor");
  bind<bitwise_not>(functions, "bitwise_not");
  bind<accumulate, Writes::Second>(functions, "accumulate");
  bind<accumulate_square, Writes::Second>(functions, "accumulate_square");
  bind<accumulate_weighted, Writes::Second>(functions, "accumulate_weighted");
  bind<magnitude>(functions, "magnitude");
  bind<phase>(functions, "phase");
  bind<convert_to>(functions, "convert_to");
  bind<lut>(functions, "lut");
  bind<threshold>(functions, "threshold");
  bind<in_range>(functions, "in_range");
  bind<extract_channel>(functions, "extract_channel");
  bind<split, Writes::Nothing>(functions, "split");
  bind<merge>(functions, "merge");
  bind<cvt_color>(functions, "cvt_color");
  bind<box_filter>(functions, "box_filter");
  bind<gaussian_blur>(functions, "gaussian_blur");
  bind<filter_2d>(functions, "filter_2d");
  bind<sep_filter_2d>(functions, "sep_filter_2d");
  bind<sobel>(functions, "sobel");
  bind<scharr>(functions, "scharr");
  bind<rank_filter>(functions, "rank_filter");
  bind<median_blur>(functions, "median_blur");
  bind<erode>(functions, "erode");
  bind<dilate>(functions, "dilate");
  bind<local_maxima>(functions, "local_maxima");
  bind<resize>(functions, "resize");
  bind<warp_affine>(functions, "warp_affine");
  bind<warp_perspective>(functions, "warp_perspective");
  bind<remap>(functions, "remap");
  bind<pyr_down>(functions, "pyr_down");
  bind<pyr_up>(functions, "pyr_up");
  bind<gaussian_pyramid, Writes::Nothing>(functions, "gaussian_pyramid");
  bind<laplacian_pyramid, Writes::Nothing>(functions, "laplacian_pyramid");
  bind<laplacian_reconstruct>(functions, "laplacian_reconstruct");
  bind<preprocess>(functions, "preprocess");
  bind<restore_boxes, Writes::Nothing>(functions, "restore_boxes");
  bind<non_max_suppression, Writes::Nothing>(functions, "non_max_suppression");
  bind<calc_hist, Writes::Nothing>(functions, "calc_hist");
  bind<equalize_hist>(functions, "equalize_hist");
  bind<integral>(functions, "integral");
  bind<mean_std_dev, Writes::Nothing>(functions, "mean_std_dev");
  bind<min_max_loc, Writes::Nothing>(functions, "min_max_loc");
  bind<canny>(functions, "canny");
  bind<corner_harris>(functions, "corner_harris");
  bind<good_features_to_track, Writes::Nothing>(functions, "good_features_to_track");
  bind<fast_corners, Writes::Nothing>(functions, "fast_corners");
  bind<hog_descriptors, Writes::Nothing>(functions, "hog_descriptors");
  bind<hog_detect, Writes::Nothing>(functions, "hog_detect");
  bind<calc_optical_flow_pyr_lk, Writes::Nothing>(functions, "calc_optical_flow_pyr_lk");
}

}  // namespace redshank::python
