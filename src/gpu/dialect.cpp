#include "gpu/dialect.h"

#include <algorithm>
#include <utility>

namespace redshank::gpu {
namespace {

using Access = Launch::Access;

// The build writes an entry for each file in src/gpu/kernels/.
constexpr std::pair<std::string_view, std::string_view> kSources[] = {
#include <gpu_sources>
};

std::string_view source_named(std::string_view name) {
  const auto* const found =
      std::ranges::find(kSources, name, &std::pair<std::string_view, std::string_view>::first);
  if (found == std::end(kSources)) fail(ErrorCode::Fail, "No kernel is called '{}'.", name);
  return found->second;
}

/// How one API declares an operand's array, and reaches what is at `{1}` in the array `{0}`.
struct Spelling {
  std::string_view type;
  std::string_view load = "{0}[{1}]";
  std::string_view store = "{0}[{1}] = value";
};

Spelling spell_for_opencl(const Launch::Operand& operand) {
  const bool is_vector = operand.access == Access::Aligned;
  if (operand.is_narrow && is_vector)
    return {"half", "vloada_half4(0, {0} + {1})",
            "vstorea_half4_rte(fit_float16(value), 0, {0} + {1})"};
  if (operand.is_narrow)
    return {"half", "vload_half({1}, {0})",
            "vstore_half_rte(fit_float16(SPLAT(value)).x, {1}, {0})"};
  if (is_vector)
    return {"float", "*(__global const float4*)({0} + {1})",
            "*(__global float4*)({0} + {1}) = value"};

  constexpr std::string_view kTypes[] = {"float",  "char", "uchar", "short",
                                         "ushort", "int",  "int2",  "int4"};
  return {kTypes[static_cast<int>(operand.element)]};
}

Spelling spell_for_gles(const Launch::Operand& operand) {
  const bool is_vector = operand.access == Access::Aligned;
  if (operand.is_narrow && is_vector)
    return {"uvec2", "unpack_halves({0}[{1} >> 2])",
            "{0}[{1} >> 2] = pack_halves(fit_float16(value))"};
  if (operand.is_narrow) {
    return {"uint", "unpackHalf2x16(uint(LOAD_PART({0}, {1}, 16))).x",
            "STORE_PART({0}, {1}, 16, int(pack_halves(fit_float16(SPLAT(value))).x), uint)"};
  }
  if (is_vector) return {"vec4", "{0}[{1} >> 2]", "{0}[{1} >> 2] = value"};

  constexpr Spelling kSpellings[] = {
      {"float"},
      {"int", "LOAD_PART({0}, {1}, 8)", "STORE_PART({0}, {1}, 8, value, int)"},
      {"uint", "LOAD_PART({0}, {1}, 8)", "STORE_PART({0}, {1}, 8, value, uint)"},
      {"int", "LOAD_PART({0}, {1}, 16)", "STORE_PART({0}, {1}, 16, value, int)"},
      {"uint", "LOAD_PART({0}, {1}, 16)", "STORE_PART({0}, {1}, 16, value, uint)"},
      {"int"},
      {"ivec2"},
      {"ivec4"}};
  return kSpellings[static_cast<int>(operand.element)];
}

std::string accessors(const Launch::Operand& operand, const Spelling& spelling) {
  const std::string& name = operand.name;
  const auto spell = [&](std::string_view form) {
    const std::string array = name + "_data";
    const std::string place = text("({}_origin + (i))", name);
    return format_arguments(form, fmt::make_format_args(array, place));
  };
  const std::string load = spell(spelling.load);
  const std::string store = spell(spelling.store);

  if (operand.access == Access::Aligned) {
    return text("#define load4_{0}(i, count) ({1})\n#define store4_{0}(i, count, value) {2}\n",
                name, load, store);
  }
  std::string macros =
      text("#define load_{0}(i) ({1})\n#define store_{0}(i, value) {2}\n", name, load, store);
  if (operand.access == Access::Repeated)
    macros += text("#define load4_{0}(i, count) SPLAT(load_{0}(i))\n", name);
  if (operand.access == Access::Spaced) {
    macros += text(
        "#define load4_{0}(i, count) GATHER(load_{0}, i, {0}_spacing, count)\n"
        "#define store4_{0}(i, count, value) SCATTER(store_{0}, i, {0}_spacing, count, value)\n",
        name);
  }
  return macros;
}

/// Defines a macro for each list, and PARAMETERS, which declares a variable for each lone number.
std::string parameters(const Launch& launch) {
  std::string lists;
  std::string variables;
  std::size_t word = 0;
  for (const auto& [name, is_real, count] : launch.parameters) {
    const std::string_view reading = is_real ? "FROM_BITS" : "";
    if (count > 0) {
      lists += text("#define {}(i) {}(WORD({} + (i)))\n", name, reading, word);
    } else {
      variables += text(" {} {} = {}(WORD({}));", is_real ? "float" : "int", name, reading, word);
    }
    word += std::max<std::size_t>(count, 1);
  }
  return text("{}#define PARAMETERS{}\n", lists, variables);
}

std::string frame_for_opencl(const Launch& launch) {
  std::string macros;
  std::string arguments;
  for (const Launch::Operand& operand : launch.operands) {
    const Spelling spelling = spell_for_opencl(operand);
    macros += accessors(operand, spelling);
    arguments += text(", __global {}{}* {}_data", operand.is_written ? "" : "const ", spelling.type,
                      operand.name);
  }
  return text(R"({}{}
typedef struct {{ int all[{}]; }} Words;
#define WORD(i) words.all[i]
#define KERNEL __kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) \
  void run_kernel(const Words words{}) {{
#define BEGIN PARAMETERS
#define END }}
)",
              source_named("opencl"), macros, launch.words.size(), arguments);
}

std::string frame_for_gles(const Launch& launch, bool cuts_loops) {
  std::string operands;
  for (std::size_t i = 0; i < launch.operands.size(); ++i) {
    const Launch::Operand& operand = launch.operands[i];
    const Spelling spelling = spell_for_gles(operand);
    operands +=
        text("layout(std430, binding = {0}) {1}buffer Buffer{0} {{ {2} {3}_data[]; }};\n{4}", i,
             operand.is_written ? "" : "readonly ", spelling.type, operand.name,
             accessors(operand, spelling));
  }

  // Once a thread has used up its turns, every further loop runs once. This one, which is of two
  // turns or three, then shows it. The compiler cannot know the word, or work out the sum.
  const std::string canary = text(
      "int sum = 0; for (int i = 0; i < 2 + (WORD(0) & 1); ++i) sum = 2 * sum + 1; "
      "if (sum < 3) {{ REPORT({}, 0, 0, 0) }}",
      kLoopsCut);
  return text(R"({}{}
layout(local_size_x = THREADS) in;
layout(location = 0) uniform ivec4 words[{}];
#define WORD(i) words[(i) >> 2][(i) & 3]
#define KERNEL
#define BEGIN void run_kernel() {{ PARAMETERS
#define END }} void main() {{ run_kernel(); {} }}
)",
              source_named("gles"), operands, launch.words.size() / 4, cuts_loops ? canary : "");
}

}  // namespace

std::string program_source(const Description& device, const Launch& launch) {
  std::string source = device.api == Api::Gles ? "#version 310 es\n" : "";
  source += launch.definitions;
  source += device.api == Api::Gles ? frame_for_gles(launch, device.cuts_loops)
                                    : frame_for_opencl(launch);
  source += parameters(launch);
  source += source_named("functions");
  for (const std::string_view name : launch.sources) source += source_named(name);
  return source;
}

}  // namespace redshank::gpu
