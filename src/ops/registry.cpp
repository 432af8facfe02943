#include "ops/registry.h"

#include <map>
#include <utility>
#include <vector>

#include "base/made_once.h"
#include "ops/custom.h"

namespace redshank::ops {

std::span<const Family> families() {
#define REDSHANK_LIST(family) {#family, family##_operators()},
  return made_once([] { return std::vector<Family>{REDSHANK_OPERATOR_FAMILIES(REDSHANK_LIST)}; });
#undef REDSHANK_LIST
}

const Definition* find_definition(std::string_view domain, std::string_view name) {
  using Registry = std::map<std::pair<std::string_view, std::string_view>, const Definition*>;

  const Registry& registry = made_once([] {
    Registry entries;
    for (const Family& family : families()) {
      for (const Definition& definition : family.operators)
        entries[{definition.name, definition.domain}] = &definition;
    }
    return entries;
  });

  const auto entry = registry.find({name, domain});
  return entry != registry.end() ? entry->second : nullptr;
}

const Definition* find_definition(const Node& node) {
  return node.custom ? &custom_definition() : find_definition(node.domain, node.op_type);
}

}  // namespace redshank::ops
