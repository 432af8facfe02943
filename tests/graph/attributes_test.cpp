#include "graph/attributes.h"

#include <gmock/gmock.h>

namespace redshank {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Attributes, GivesAValueOrItsFallback) {
  Attributes attributes{{"axis", Index{2}}, {"keep", Index{0}}};
  EXPECT_EQ(attributes.get<Index>("axis", 1), 2);
  EXPECT_FALSE(attributes.flag("keep", true));

  attributes.erase("axis");
  attributes.set("keep", Index{5});
  EXPECT_EQ(attributes.get<Index>("axis", 1), 1);
  EXPECT_TRUE(attributes.flag("keep"));
}

TEST(Attributes, NamesOneThatIsMissingOrOfTheWrongType) {
  const Attributes attributes{{"axis", 1.5F}};
  EXPECT_THAT([&] { return attributes.get<Index>("group"); },
              ThrowsMessage<Error>(HasSubstr("'group'")));
  EXPECT_THAT([&] { return attributes.get<Index>("axis", 0); },
              ThrowsMessage<Error>(HasSubstr("'axis'")));
}

}  // namespace
}  // namespace redshank
