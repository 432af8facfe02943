#include "graph/attributes.h"

#include <array>

namespace redshank {
namespace {

constexpr std::array<std::string_view, std::variant_size_v<Attribute>> kKinds{
    "an integer",
    "a float",
    "a string",
    "a tensor",
    "a list of integers",
    "a list of floats",
    "a list of strings",
    "a list of dimensions",
    "a graph",
    "a type"};

}  // namespace

Attributes::Attributes() = default;
Attributes::Attributes(std::initializer_list<Map::value_type> entries) : entries_(entries) {}
Attributes::Attributes(const Attributes& other) = default;
Attributes::Attributes(Attributes&& other) noexcept = default;
Attributes& Attributes::operator=(const Attributes& other) = default;
Attributes& Attributes::operator=(Attributes&& other) noexcept = default;
Attributes::~Attributes() = default;

bool Attributes::has(std::string_view name) const { return entries_.contains(name); }

template <typename T>
const T* Attributes::find(std::string_view name) const {
  const auto entry = entries_.find(name);
  if (entry == entries_.end()) return nullptr;
  if (const T* value = std::get_if<T>(&entry->second)) return value;
  fail(ErrorCode::InvalidGraph, "has {} for the attribute '{}', which must be {}.",
       kKinds[entry->second.index()], name, kKinds[Attribute(T{}).index()]);
}

template <typename T>
T Attributes::get(std::string_view name) const {
  if (const T* value = find<T>(name)) return *value;
  fail(ErrorCode::InvalidGraph, "needs the attribute '{}'.", name);
}

template <typename T>
T Attributes::get(std::string_view name, const std::type_identity_t<T>& fallback) const {
  const T* value = find<T>(name);
  return value != nullptr ? *value : fallback;
}

bool Attributes::flag(std::string_view name, bool fallback) const {
  return get<Index>(name, fallback ? 1 : 0) != 0;
}

void Attributes::set(std::string name, Attribute value) {
  entries_.insert_or_assign(std::move(name), std::move(value));
}

void Attributes::erase(const std::string& name) { entries_.erase(name); }

// NOLINTBEGIN(bugprone-macro-parentheses): it is a type
#define REDSHANK_INSTANTIATE(T)                                  \
  template const T* Attributes::find<T>(std::string_view) const; \
  template T Attributes::get<T>(std::string_view) const;         \
  template T Attributes::get<T>(std::string_view, const T&) const;
// NOLINTEND(bugprone-macro-parentheses)
REDSHANK_INSTANTIATE(Index)
REDSHANK_INSTANTIATE(float)
REDSHANK_INSTANTIATE(std::string)
REDSHANK_INSTANTIATE(Tensor)
REDSHANK_INSTANTIATE(Integers)
REDSHANK_INSTANTIATE(Floats)
REDSHANK_INSTANTIATE(Strings)
REDSHANK_INSTANTIATE(std::vector<Dim>)
REDSHANK_INSTANTIATE(Body)
REDSHANK_INSTANTIATE(ValueType)
#undef REDSHANK_INSTANTIATE

}  // namespace redshank
