// JPEG goes to libjpeg, since stb_image's decoder writes out of bounds on damaged files.

#include "compute/decode_jpeg.h"

#include <algorithm>
#include <csetjmp>
#include <cstdio>
#include <vector>

#include "base/layout.h"
#include "base/require_memory.h"
#include "compute/decode_image.h"

// It needs <cstdio> first.
#include <jpeglib.h>

namespace redshank::compute {
namespace {

// Real files have about ten. Each is a pass over the image, and may take a few bytes.
constexpr int kMostScans = 500;

class Decompressor {
 public:
  Decompressor() {
    state_.err = jpeg_std_error(&errors_);
    errors_.error_exit = give_up;
    errors_.output_message = [](j_common_ptr) {};
    progress_.progress_monitor = [](j_common_ptr common) {
      if (static_cast<Decompressor*>(common->client_data)->state_.input_scan_number > kMostScans)
        give_up(common);
    };
    state_.client_data = this;
  }
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;
  ~Decompressor() { jpeg_destroy_decompress(&state_); }

  [[nodiscard]] Index height() const { return state_.image_height; }
  [[nodiscard]] Index width() const { return state_.image_width; }

  /// Whether rows come as CMYK, in place of RGB.
  [[nodiscard]] bool has_inks() const { return state_.num_components == 4; }

  // Each returns false if the file is at fault.

  bool read_header(std::span<const std::uint8_t> file) {
    return attempt([&] {
      jpeg_create_decompress(&state_);
      state_.progress = &progress_;
      jpeg_mem_src(&state_, file.data(), file.size());
      jpeg_read_header(&state_, TRUE);
      state_.out_color_space = has_inks() ? JCS_CMYK : JCS_RGB;
    });
  }

  bool start() {
    return attempt([&] { jpeg_start_decompress(&state_); });
  }

  bool read_row(std::uint8_t* row) {
    return attempt([&] { jpeg_read_scanlines(&state_, &row, 1); });
  }

 private:
  /// A failure jumps out of `action`, which must have nothing to destroy.
  bool attempt(const auto& action) {
    if (setjmp(failure_) != 0) return false;  // NOLINT(cert-err52-cpp): libjpeg's only way
    action();
    return true;
  }

  [[noreturn]] static void give_up(j_common_ptr common) {
    auto& self = *static_cast<Decompressor*>(common->client_data);
    std::longjmp(self.failure_, 1);  // NOLINT(cert-err52-cpp)
  }

  jpeg_decompress_struct state_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  std::jmp_buf failure_{};
};

/// Files hold their inks inverted. Grey is BT.601's luma, in 16 bits.
void convert_row(std::span<const std::uint8_t> row, bool has_inks, int channels,
                 std::uint8_t* out) {
  for (std::size_t i = 0; i < row.size(); i += has_inks ? 4 : 3) {
    const auto colour = [&](std::size_t c) {
      return has_inks ? (row[i + c] * row[i + 3] + 127) / 255 : row[i + c];
    };
    if (channels == 1) {
      *out++ = (19595 * colour(0) + 38470 * colour(1) + 7471 * colour(2) + 0x8000) >> 16;
    } else {
      for (const std::size_t c : {0, 1, 2}) *out++ = colour(c);
    }
  }
}

}  // namespace

Tensor decode_jpeg(std::span<const std::uint8_t> file, int channels) {
  Decompressor decompressor;
  if (!decompressor.read_header(file) ||
      std::max(decompressor.height(), decompressor.width()) > kMostImageSide)
    return {};

  // A progressive file is held whole, in two bytes for each of up to four components.
  require_memory(decompressor.height() * decompressor.width(), 8 + channels);
  if (!decompressor.start()) return {};

  Tensor image = Tensor::allocate(ElementType::UInt8,
                                  Extents{decompressor.height(), decompressor.width(), channels});
  std::vector<std::uint8_t> row(decompressor.width() * (decompressor.has_inks() ? 4 : 3));
  for (Index y = 0; y < decompressor.height(); ++y) {
    if (!decompressor.read_row(row.data())) return {};
    convert_row(row, decompressor.has_inks(), channels,
                static_cast<std::uint8_t*>(image.data()) + y * image.strides()[0]);
  }
  return image;
}

}  // namespace redshank::compute
