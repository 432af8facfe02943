// The process's registry of custom operators.

#include <map>
#include <mutex>
#include <ranges>
#include <utility>

#include "base/leaf_mutex.h"
#include "base/made_once.h"
#include "ops/custom.h"

namespace redshank {
namespace {

using Name = std::pair<std::string, std::string>;

Name name_of(std::string_view domain, std::string_view name) {
  return {std::string(domain == "ai.onnx" ? "" : domain), std::string(name)};
}

class Registry {
 public:
  using Entry = std::shared_ptr<const CustomOperator>;

  /// It is never destroyed: at exit, the code behind its entries may be gone.
  static Registry& instance() {
    return made_once([] { return Registry(); });
  }

  Entry find(const Name& name) {
    const std::scoped_lock lock(mutex_);
    const auto found = entries_.find(name);
    return found != entries_.end() ? found->second : nullptr;
  }

  /// Gives back what was there, so that the host's destructors run outside the lock.
  Entry exchange(const Name& name, Entry entry) {
    const std::scoped_lock lock(mutex_);
    auto old = entries_.extract(name);
    if (entry) entries_.emplace(name, std::move(entry));
    return old ? std::move(old.mapped()) : nullptr;
  }

 private:
  LeafMutex mutex_;
  std::map<Name, Entry> entries_;
};

}  // namespace

void register_operator(CustomOperator definition) {
  if (definition.name.empty() || !definition.configure) {
    fail(ErrorCode::InvalidArgument, "A custom operator needs a name and a way to configure it.");
  }
  if (definition.domain == kInternalDomain) {
    fail(ErrorCode::InvalidArgument, "The domain '{}' is for Redshank's own use.", kInternalDomain);
  }
  const Name name = name_of(definition.domain, definition.name);
  Registry::instance().exchange(name, std::make_shared<CustomOperator>(std::move(definition)));
}

void unregister_operator(std::string_view domain, std::string_view name) {
  if (!Registry::instance().exchange(name_of(domain, name), nullptr)) {
    fail(ErrorCode::InvalidArgument, "No operator '{}' is registered in the domain '{}'.", name,
         domain);
  }
}

std::shared_ptr<const CustomOperator> ops::find_custom(
    std::span<const std::shared_ptr<const CustomOperator>> own, std::string_view domain,
    std::string_view name) {
  if (domain == kInternalDomain) return nullptr;
  const Name wanted = name_of(domain, name);
  for (const auto& entry : std::views::reverse(own)) {
    if (name_of(entry->domain, entry->name) == wanted) return entry;
  }
  return Registry::instance().find(wanted);
}

}  // namespace redshank
