// Strings, sequences, maps and optionals, through the public API.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <string>
#include <vector>

#include "formats/model_writer.h"
#include "redshank/session.h"

namespace redshank {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Sizes = std::vector<std::int64_t>;

constexpr Container kSequence{Container::Kind::Sequence};
constexpr Container kOptional{Container::Kind::Optional};
constexpr Container kMapFromStrings{Container::Kind::Map, ElementType::String};

/// Its input, x, is its output.
Session passing_on(ElementType type, const std::vector<Container>& containers = {}) {
  return Session(
      bytes_of(ModelWriter().typed_input("x", type, containers).output("x").serialize()));
}

template <typename T>
Tensor vector_with(std::initializer_list<T> elements) {
  Tensor tensor = Tensor::allocate(element_type_of<T>(), Sizes{std::ssize(elements)});
  std::ranges::copy(elements, tensor.elements<T>().begin());
  return tensor;
}

template <typename T>
std::vector<T> elements_in(const Value& value) {
  const std::span<const T> elements = value.tensor().elements<T>();
  return {elements.begin(), elements.end()};
}

Tensor words(const std::vector<std::string_view>& strings) {
  return Tensor::of_strings(Sizes{std::ssize(strings)}, strings);
}

Sequence sequence_with(const std::vector<Value>& items) { return Sequence::of(items); }

TEST(SessionValues, StringsThatComeOutOwnTheirCharacters) {
  std::string characters = "redshank";
  std::array<std::string_view, 2> views{std::string_view(characters).substr(0, 3), characters};
  const Tensor borrowed = Tensor::borrow(ElementType::String, Sizes{2}, views.data());

  const Value result = passing_on(ElementType::String).run({{"x", borrowed}})[0];
  std::ranges::fill(characters, '?');

  EXPECT_THAT(elements_in<std::string_view>(result), ElementsAre("red", "redshank"));
  EXPECT_EQ(views[0].data(), characters.data());
}

TEST(SessionValues, ASequenceThatComesOutSharesNothingWithOneThatWentIn) {
  const Session session(bytes_of(ModelWriter()
                                     .typed_input("list", ElementType::Float32, {kSequence})
                                     .input("item", {1})
                                     .node("SequenceInsert", {"list", "item"}, "longer")
                                     .output("longer")
                                     .serialize()));
  const Tensor first = vector_with({1.0F, 2.0F});

  const Sequence longer =
      session.run({{"list", sequence_with({first})}, {"item", vector_with({3.0F})}})[0].sequence();
  first.elements<float>()[0] = 0;

  EXPECT_THAT(session.outputs()[0].containers, ElementsAre(kSequence));
  ASSERT_EQ(longer.items().size(), 2);
  EXPECT_THAT(elements_in<float>(longer.items()[0]), ElementsAre(1, 2));
  EXPECT_THAT(elements_in<float>(longer.items()[1]), ElementsAre(3));
}

TEST(SessionValues, AMapIsItsKeysAndItsValues) {
  const Session session = passing_on(ElementType::Float32, {kMapFromStrings});

  const Map map =
      session.run({{"x", Map::of(words({"b", "a"}), vector_with({1.0F, 2.0F}))}})[0].map();

  EXPECT_THAT(session.inputs()[0].containers, ElementsAre(kMapFromStrings));
  EXPECT_THAT(elements_in<std::string_view>(map.keys()), ElementsAre("b", "a"));
  EXPECT_THAT(elements_in<float>(map.values()), ElementsAre(1, 2));
}

TEST(SessionValues, AnOptionalMayBeGivenOrEmptyOrLeftOut) {
  const Session session = passing_on(ElementType::Float32, {kOptional});

  EXPECT_THAT(elements_in<float>(session.run({{"x", vector_with({1.0F})}})[0]), ElementsAre(1));
  EXPECT_FALSE(session.run({{"x", Value()}})[0]);
  EXPECT_FALSE(session.run({})[0]);
}

TEST(SessionValues, EveryNestedItemIsChecked) {
  const Session session = passing_on(ElementType::Float32, {kSequence, kMapFromStrings});
  const Tensor floats = vector_with({1.0F});
  const Map good = Map::of(words({"a"}), floats);

  const std::vector<std::pair<Value, std::string>> cases{
      {Value(), "is nothing but must be seq(map(string,tensor(float)))"},
      {good, "is a map from string to float32"},
      {sequence_with({good, Value()}), "holds nothing"},
      {sequence_with({good, floats}), "holds a tensor of float32"},
      {sequence_with({good, sequence_with({})}), "holds a sequence"},
      {sequence_with({Map::of(vector_with({1}), floats)}), "holds a map from int32 to float32"},
      {sequence_with({Map::of(words({"a"}), words({"b"}))}), "holds a map from string to string"},
  };
  for (const auto& refused : cases) {
    const auto run = [&] { return session.run({{"x", refused.first}}); };
    EXPECT_THAT(run, ThrowsMessage<Error>(HasSubstr(refused.second)));
  }
}

TEST(SessionValues, NoTensorCanBeSuppliedForStrings) {
  const Session session = passing_on(ElementType::String);
  const std::array<NamedValue, 1> inputs{{{"x", words({"a"})}}};
  std::array<NamedValue, 1> outputs{{{"x", words({""})}}};

  EXPECT_THAT([&] { session.run_into(inputs, outputs); },
              ThrowsMessage<Error>(HasSubstr("no tensor can be supplied")));
}

}  // namespace
}  // namespace redshank
