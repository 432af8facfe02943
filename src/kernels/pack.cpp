// Kernels that rearrange or widen values without arithmetic.

#include "kernels/weights.h"

namespace redshank::kernels::REDSHANK_ISA {
namespace {

/// out(c, r) = in(r, c) for one square of vectors, with strides in bytes.
inline void transpose_square_at(const char* in, Index in_stride, char* out, Index out_stride) {
  Vec square[kLanes];
  REDSHANK_UNROLL
  for (int i = 0; i < kLanes; ++i) square[i] = load(in + i * in_stride);
  transpose_square(square);
  REDSHANK_UNROLL
  for (int i = 0; i < kLanes; ++i) store(out + i * out_stride, square[i]);
}

/// Packs rows [first, last) of one panel, whose first `width` columns exist.
template <Index Size>
void pack_rows(const Pack& args, const char* source, Index width, Index first, Index last,
               char* panel) {
  constexpr Index kRowBytes = kPanelWidth * Size;
  const Index depth_bytes = args.depth_stride * Size;
  const Index column_bytes = args.column_stride * Size;
  Index k = first;

  if (width == kPanelWidth && args.column_stride == 1) {
    for (; k < last; ++k)
      __builtin_memcpy(panel + k * kRowBytes, source + k * depth_bytes, kRowBytes);
  }

  if (width == kPanelWidth && args.depth_stride == 1 && Size == sizeof(float)) {
    for (; k + kLanes <= last; k += kLanes) {
      for (Index n = 0; n < kPanelWidth; n += kLanes) {
        transpose_square_at(source + n * column_bytes + k * Size, column_bytes,
                            panel + k * kRowBytes + n * Size, kRowBytes);
      }
    }
  }

  for (; k < last; ++k) {
    char* const row = panel + k * kRowBytes;
    __builtin_memset(row, 0, kRowBytes);
    for (Index n = 0; n < width; ++n) {
      __builtin_memcpy(row + n * Size, source + k * depth_bytes + n * column_bytes, Size);
    }
  }
}

template <Index Size>
void pack_panels(const Pack& args) {
  // A row-major source is read a few rows at a time, so that each is a stream.
  const Index block = args.column_stride == 1 ? 16 : args.depth;

  for (Index k = 0; k < args.depth; k += block) {
    const char* source = static_cast<const char*>(args.source);
    char* panel = static_cast<char*>(args.panels);
    for (Index n = 0; n < args.columns; n += kPanelWidth) {
      pack_rows<Size>(args, source + n * args.column_stride * Size,
                      smaller(kPanelWidth, args.columns - n), k, smaller(k + block, args.depth),
                      panel + n / kPanelWidth * args.panel_stride * Size);
    }
  }
}

template <WeightType Type>
void widen_from(const Widen& args) {
  constexpr Index kSize = weight_size(Type);
  const char* const in = static_cast<const char*>(args.in);

  for_each_vector(args.count, [&](Index i, Index lanes) {
    store(args.out + i, load_weights<Type>(in + i * kSize, lanes), lanes);
  });
}

}  // namespace

void pack(const Pack& args) {
  if (args.type == WeightType::Float32) {
    pack_panels<4>(args);
  } else {
    pack_panels<2>(args);
  }
}

void transpose(const Transpose& args) {
  constexpr Index kSize = sizeof(float);
  const char* const in = reinterpret_cast<const char*>(args.in.data);
  char* const out = reinterpret_cast<char*>(args.out.data);
  const Index in_stride = args.in.stride * kSize;
  const Index out_stride = args.out.stride * kSize;
  const Index rows = args.rows;
  const Index columns = args.columns;

  if (rows < kLanes || columns < kLanes) {
    for (Index r = 0; r < rows; ++r) {
      for (Index c = 0; c < columns; ++c) {
        __builtin_memcpy(out + c * out_stride + r * kSize, in + r * in_stride + c * kSize, kSize);
      }
    }
    return;
  }

  // The last square on each axis overlaps the one before it.
  for (Index column = 0; column < columns; column += kLanes) {
    const Index c = smaller(column, columns - kLanes);
    for (Index row = 0; row < rows; row += kLanes) {
      const Index r = smaller(row, rows - kLanes);
      transpose_square_at(in + r * in_stride + c * kSize, in_stride,
                          out + c * out_stride + r * kSize, out_stride);
    }
  }
}

void stream(const Stream& args) {
  const auto copy = [&](Index first, Index last) {
    for_each_vector(last - first, [&](Index i, Index lanes) {
      store(args.out + first + i, load(args.in + first + i, lanes), lanes);
    });
  };

  // A whole cache line can be written without first being read from memory.
  constexpr Index kLine = kCacheLine / sizeof(float);
  const auto to_line =
      static_cast<Index>(-reinterpret_cast<uintptr_t>(args.out) / sizeof(float) % kLine);
  Index done = smaller(to_line, args.count);
  copy(0, done);
  for (const Index end = done + (args.count - done) / kLine * kLine; done < end; done += kLanes)
    store_past_caches(args.out + done, load(args.in + done));
  end_streams();
  copy(done, args.count);
}

void widen(const Widen& args) {
  switch (args.type) {
    case WeightType::Float32: widen_from<WeightType::Float32>(args); break;
    case WeightType::Float16: widen_from<WeightType::Float16>(args); break;
    case WeightType::BFloat16: widen_from<WeightType::BFloat16>(args); break;
  }
}

}  // namespace redshank::kernels::REDSHANK_ISA
