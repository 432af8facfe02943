#include "cases.h"
#include "kernels/decoder.h"

namespace redshank::kernels {
namespace {

constexpr Index kQueries = 3;
constexpr Index kKeys = 256;
constexpr Index kDepth = 64;

/// The cases of a kernel that reads a cache, from arguments(make, rows).
template <typename Arguments, typename Make>
Cases<Arguments> over_caches(Make arguments) {
  const auto of = [=](std::string name, WeightType type, bool copies) {
    return Case<Arguments>{std::move(name), 2 * kQueries * kKeys * kDepth, [=](Operands& make) {
                             float* const copy = copies ? make.floats(kKeys * kDepth) : nullptr;
                             return arguments(
                                 make, {make.floats(kKeys * kDepth), type, kKeys, kDepth, copy});
                           }};
  };
  return {of("float32", WeightType::Float32, false), of("float16", WeightType::Float16, false),
          of("float32/copied", WeightType::Float32, true)};
}

Cases<ScoreKeys> score_keys_cases(const Table& /*table*/) {
  return over_caches<ScoreKeys>([](Operands& make, CachedRows keys) {
    return ScoreKeys{make.in(kQueries, kDepth), kQueries, keys, 1, make.out(kQueries, kKeys)};
  });
}

Cases<MixValues> mix_values_cases(const Table& /*table*/) {
  return over_caches<MixValues>([](Operands& make, CachedRows values) {
    return MixValues{make.in(kQueries, kKeys), kQueries, values, make.out(kQueries, kDepth)};
  });
}

Cases<Narrow> narrow_cases(const Table& /*table*/) {
  constexpr Index kCount = 4096;
  return {{"float16", kCount, [](Operands& make) {
             return Narrow{make.floats(kCount),
                           make.table<uint16_t>(kCount, [](Index) { return 0; }), kCount};
           }}};
}

}  // namespace

void add_decoder_kernels(const Table& table) {
  const DecoderTable& family = *table.decoder;
  REDSHANK_DECODER_KERNELS(REDSHANK_ADD_CASES)
}

}  // namespace redshank::kernels
