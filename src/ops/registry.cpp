#include "ops/registry.h"

#include <map>
#include <utility>

namespace redshank::ops {

const Definition* find_definition(std::string_view domain, std::string_view name) {
  using Registry = std::map<std::pair<std::string_view, std::string_view>, const Definition*>;

  static const Registry registry = [] {
    Registry entries;
#define REDSHANK_LIST(family) family##_operators(),
    for (const std::span<const Definition> family : {REDSHANK_OPERATOR_FAMILIES(REDSHANK_LIST)}) {
      for (const Definition& definition : family)
        entries[{definition.name, definition.domain}] = &definition;
    }
#undef REDSHANK_LIST
    return entries;
  }();

  const auto entry = registry.find({name, domain});
  return entry != registry.end() ? entry->second : nullptr;
}

}  // namespace redshank::ops
