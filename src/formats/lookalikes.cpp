#include "formats/lookalikes.h"

#include <charconv>
#include <cstdint>

#include "base/spelling.h"
#include "base/text.h"

namespace redshank::formats {
namespace {

std::string describe_lfs_pointer(std::string_view pointer) {
  constexpr std::string_view kSizeKey = "\nsize ";
  std::uint64_t size = 0;
  if (const std::size_t key = pointer.find(kSizeKey); key != std::string_view::npos) {
    std::from_chars(pointer.data() + key + kSizeKey.size(), pointer.data() + pointer.size(), size);
  }

  const std::string amount = size >= 1'000'000 ? text("{:.0f} MB", static_cast<double>(size) / 1e6)
                                               : text("{}-byte", size);
  return text("is a Git LFS pointer to a {} file, not the model. Run git lfs pull.", amount);
}

bool is_web_page(std::string_view start) {
  const std::string lower = lower_case(start);
  return lower.find("<!doctype html") != std::string::npos ||
         lower.find("<html") != std::string::npos;
}

}  // namespace

std::optional<std::string> describe_lookalike(std::string_view bytes) {
  const std::string_view start = bytes.substr(0, 512);
  if (start.starts_with("version https://git-lfs")) return describe_lfs_pointer(start);
  if (start.size() >= 8 && start.substr(4, 4) == "ORTM") {
    return "is in ONNX Runtime's own .ort format. Use the .onnx file that it was converted from.";
  }
  if (start.size() >= 8 && start.substr(4, 4) == "TFL3") {
    return "is a TensorFlow Lite model. Use the frozen graph that it was converted from.";
  }
  if (start.starts_with("\x08\x01\x12") || start.starts_with("\x89HDF")) {
    return "is a TensorFlow SavedModel or a Keras model. Freeze it, with "
           "convert_variables_to_constants_v2.";
  }
  if (start.starts_with("PK\3\4")) {
    return "is a ZIP archive, such as a PyTorch checkpoint. Unpack it, or export it to ONNX.";
  }
  if (is_web_page(start)) {
    return "is an HTML page, not the model. Download the file itself, not the page that shows it.";
  }
  return std::nullopt;
}

}  // namespace redshank::formats
