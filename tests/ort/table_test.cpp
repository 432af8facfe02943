#include <bit>
#include <fstream>
#include <map>
#include <regex>
#include <set>

#include "ort/client.h"

namespace redshank::ort {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

/// What a function gives for arguments that are all zero: its outcome if it returns a status, and
/// otherwise whether its result is "zero" too.
template <typename Result, typename... Parameters>
std::string call_with_zeros(Result (*function)(Parameters...)) {
  if constexpr (std::is_same_v<Result, OrtStatus*>) {
    return outcome(function(Parameters()...));
  } else if constexpr (std::is_void_v<Result>) {
    function(Parameters()...);
    return "zero";
  } else {
    return function(Parameters()...) == Result() ? "zero" : "not zero";
  }
}

struct Slot {
  std::string_view treatment;
  std::string_view name;
  std::string (*call)();
};

constexpr Slot kSlots[] = {
#define REDSHANK_SLOT(treatment, name, ...) \
  {#treatment, #name, [] { return call_with_zeros(api().name); }},
#include "ort/slots.inc"
#undef REDSHANK_SLOT
};

TEST(OrtTable, IsTheSameForEveryVersionThatIsServed) {
  const OrtApiBase& base = *OrtGetApiBase();
  for (uint32_t version = 1; version <= kApiVersion; ++version)
    EXPECT_EQ(base.GetApi(version), &api());
  EXPECT_EQ(base.GetApi(0), nullptr);
  EXPECT_EQ(base.GetApi(kApiVersion + 1), nullptr);
  EXPECT_EQ(base.GetVersionString(), "1." + std::to_string(kApiVersion) + ".0");
}

TEST(OrtTable, NamesRedshank) { EXPECT_THAT(api().GetBuildInfoString(), StartsWith("Redshank ")); }

TEST(OrtTable, HasNoNullSlot) {
  using Pointers = std::array<const void*, sizeof(OrtApi) / sizeof(void*)>;
  EXPECT_THAT(std::bit_cast<Pointers>(api()), testing::Each(testing::NotNull()));
}

TEST(OrtTable, RefusesByName) {
  for (const auto& [treatment, name, call] : kSlots) {
    if (treatment != "Refused") continue;
    EXPECT_THAT(call(), testing::AnyOf(
                            "zero", "9: Redshank does not implement " + std::string(name) + "."));
  }
  EXPECT_THAT(outcome(api().EnableOrtCustomOps(nullptr)), HasSubstr("EnableOrtCustomOps"));
  EXPECT_EQ(api().GetCompileApi(), nullptr);
  for (const auto function : api().later) EXPECT_THAT(outcome(function()), StartsWith("9: "));
}

TEST(OrtTable, LetsIgnoredFunctionsSucceed) {
  for (const auto& [treatment, name, call] : kSlots) {
    if (treatment != "Ignored") continue;
    EXPECT_THAT(call(), testing::AnyOf("ok", "zero")) << name;
  }
  EXPECT_NE(get<OrtArenaCfg*>(api().CreateArenaCfg, 0, -1, -1, -1), nullptr);
}

TEST(OrtTable, ReportsNullArguments) {
  const std::set<std::string_view> take_anything = {"CreateStatus", "GetBuildInfoString",
                                                    "GetErrorMessage", "ReleaseAvailableProviders"};
  for (const auto& [treatment, name, call] : kSlots) {
    if (treatment != "Served" || take_anything.contains(name)) continue;
    EXPECT_THAT(call(),
                testing::AnyOf("zero", testing::MatchesRegex("2: Argument . of " +
                                                             std::string(name) + " is null.")));
  }
}

TEST(OrtTable, IsAsTheDocsSay) {
  // The page ends with a section for each treatment, which names its functions.
  std::map<std::string, std::string> documented;
  std::ifstream page(REDSHANK_DOCS "/c-abi.md");
  const std::regex function("`(\\w+)`");
  std::string section;
  for (std::string line; std::getline(page, line);) {
    if (line.starts_with("### ")) section = line.substr(4);
    if (section.empty()) continue;
    for (std::sregex_iterator match(line.begin(), line.end(), function), end; match != end;
         ++match) {
      documented[match->str(1)] += section;
    }
  }

  for (const auto& [treatment, name, call] : kSlots)
    EXPECT_EQ(documented[std::string(name)], treatment) << name;
  EXPECT_EQ(documented.size(), std::size(kSlots));
}

}  // namespace
}  // namespace redshank::ort
