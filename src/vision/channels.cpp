#include <vector>

#include "compute/copy.h"
#include "value/tensor.h"
#include "vision/pieces.h"

namespace redshank::vision {
namespace {

/// Copies one channel of a piece to one of another image, whatever their type.
void copy_channel(Piece piece, const Image& from, Index from_channel, const Image& to,
                  Index to_channel) {
  if (from.type == ElementType::UInt8 && to.channels == 1) {
    image_kernels().reorder_pixels({piece.in<std::uint8_t>(from),
                                    from.channels,
                                    piece.in<std::uint8_t>(to),
                                    1,
                                    piece.count,
                                    {static_cast<std::uint8_t>(from_channel)}});
    return;
  }
  visit_unsigned(from.element_bytes(), [&]<typename T>(std::type_identity<T>) {
    const T* const in = piece.in<T>(from) + from_channel;
    T* const out = piece.in<T>(to) + to_channel;
    const Index in_step = from.channels;
    const Index out_step = to.channels;
    for (Index x = 0; x < piece.count; ++x) out[x * out_step] = in[x * in_step];
  });
}

/// The same for whole images that are on a device.
void copy_channel(Call& call, const Image& from, Index from_channel, const Image& to,
                  Index to_channel) {
  const auto plane = [](const Image& image, Index channel) {
    const Tensor whole = as_tensor(image);
    return view_of(whole, {{image.height, image.width}, Extents(whole.strides().first(2))},
                   channel);
  };
  compute::copy_elements(plane(from, from_channel), plane(to, to_channel), call.crew());
}

}  // namespace

Tensor extract_channel(const Tensor& image, int channel, const Tensor& out) {
  Call call("extract_channel", Runs::Anywhere);
  const Image in = call.input(image);
  call.require(channel >= 0 && channel < in.channels, "the channel must be from 0 to {}, not {}.",
               in.channels - 1, channel);

  const Image result = call.output(out, in.with_channels(1));
  if (call.device() != nullptr) {
    copy_channel(call, in, channel, result, 0);
  } else {
    for_pieces(call, {in, result},
               [&](Piece piece) { copy_channel(piece, in, channel, result, 0); });
  }
  return call.finish();
}

std::vector<Tensor> split(const Tensor& image) {
  Call call("split", Runs::Anywhere);
  const Image in = call.input(image);
  std::vector<Image> planes;
  std::vector<Tensor> results;
  for (Index c = 0; c < in.channels; ++c) {
    planes.push_back(call.output({}, in.with_channels(1)));
    if (call.device() != nullptr) copy_channel(call, in, c, planes[c], 0);
    results.push_back(call.finish());
  }
  if (call.device() != nullptr) return results;

  for_pieces(call, {in}, [&](Piece piece) {
    for (Index c = 0; c < in.channels; ++c) copy_channel(piece, in, c, planes[c], 0);
  });
  return results;
}

Tensor merge(std::span<const Tensor> planes, const Tensor& out) {
  Call call("merge", Runs::Anywhere);
  const Index channels = std::ssize(planes);
  call.require(channels >= 1 && channels <= kMostChannels, "there must be 1 to 4 planes, not {}.",
               channels);

  std::vector<Image> images;
  for (const Tensor& plane : planes) {
    images.push_back(call.gray_input(plane, images.empty() ? kPixels : images[0].type,
                                     text("plane {}", images.size())));
    call.require_alike(images[0], images.back(), "the planes");
  }
  const Image result = images.emplace_back(call.output(out, images[0].with_channels(channels)));

  if (call.device() != nullptr) {
    for (Index c = 0; c < channels; ++c) copy_channel(call, images[c], 0, result, c);
    return call.finish();
  }
  for_pieces(call, images, [&](Piece piece) {
    if (result.type != ElementType::UInt8) {
      for (Index c = 0; c < channels; ++c) copy_channel(piece, images[c], 0, result, c);
      return;
    }
    kernels::MergePlanes task{{}, channels, piece.in<std::uint8_t>(result), piece.count};
    for (Index c = 0; c < channels; ++c) task.planes[c] = piece.in<std::uint8_t>(images[c]);
    image_kernels().merge_planes(task);
  });
  return call.finish();
}

}  // namespace redshank::vision
