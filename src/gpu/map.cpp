#include "gpu/map.h"

namespace redshank::gpu {
namespace {

std::string_view type_of(Element element) {
  switch (element) {
    case Element::Float: return "float";
    case Element::Int64: return "int2";
    case Element::Block: return "int4";
    default: return "int";
  }
}

}  // namespace

void map_floats(Context& context, const Walk& walk, Launch launch, std::string_view statements,
                std::string_view result, std::span<void* const> inputs, void* output) {
  std::string loads;
  walk.write4(launch, "y", 0, output);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    walk.read4(launch, text("x{}", i), i + 1, inputs[i]);
    loads += text("float4 x{0} = load4_x{0}(at[{1}], lanes); ", i, i + 1);
  }
  launch.sources.push_back("map");
  launch.define("STATEMENTS",
                text("{}{}float4 y = {}; store4_y(at[0], lanes, y);", loads, statements, result));
  walk.run(context, std::move(launch), 4);
}

void map_elements(Context& context, const Walk& walk, Launch launch, std::string_view result,
                  std::span<const TypedInput> inputs) {
  std::string loads;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    launch.read(text("x{}", i), inputs[i].address, inputs[i].element);
    loads += text("{0} x{1} = load_x{1}(at[{2}]); ", type_of(inputs[i].element), i, i + 1);
  }
  launch.sources.push_back("map");
  launch.define("STATEMENTS", text("{}store_y(at[0], ({}));", loads, result));
  walk.run(context, std::move(launch));
}

}  // namespace redshank::gpu
