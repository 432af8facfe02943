#include "graph/graph.h"

#include <gmock/gmock.h>

#include "value/tensor.h"

namespace redshank {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

/// y = Add(s, w), where s = Mul(x, x).
class SmallGraph : public testing::Test {
 protected:
  SmallGraph() { graph_.add_output(y_); }

  [[nodiscard]] std::vector<std::string> op_types() const {
    std::vector<std::string> types;
    for (const Node& node : graph_.nodes()) types.push_back(node.op_type);
    return types;
  }

  Graph graph_;
  Edge* x_ = graph_.add_input("x", ElementType::Float32, Shape{Dim::unknown(), 3, Dim::unknown()});
  Edge* w_ = graph_.add_constant("w", scalar_of(1.0F));
  Edge* s_ = graph_.add_edge("s");
  Edge* y_ = graph_.add_edge("y");
  Node* mul_ = &graph_.add_node({.op_type = "Mul", .inputs = {x_, x_}, .outputs = {s_}});
  Node* add_ =
      &graph_.add_node({.op_type = "Add", .name = "sum", .inputs = {s_, w_}, .outputs = {y_}});
};

TEST_F(SmallGraph, LinksEachEdgeToItsProducerAndEveryUse) {
  EXPECT_EQ(s_->producer, mul_);
  EXPECT_THAT(x_->consumers, ElementsAre(mul_, mul_));
  EXPECT_EQ(x_->sole_consumer(), nullptr);
  EXPECT_EQ(s_->sole_consumer(), add_);

  graph_.add_output(s_);
  EXPECT_EQ(s_->sole_consumer(), nullptr);
}

TEST_F(SmallGraph, InsertsAndRemovesNodesInPlace) {
  Node& neg = graph_.add_node({.op_type = "Neg", .inputs = {x_, nullptr}}, add_);
  EXPECT_THAT(op_types(), ElementsAre("Mul", "Neg", "Add"));

  graph_.remove_node(*mul_);
  EXPECT_THAT(op_types(), ElementsAre("Neg", "Add"));
  EXPECT_THAT(x_->consumers, ElementsAre(&neg));
  EXPECT_EQ(s_->producer, nullptr);
}

TEST_F(SmallGraph, SettingAnInputMovesOneUseAndLengthensTheList) {
  graph_.set_input(*mul_, 1, w_);
  graph_.set_input(*mul_, 3, w_);
  EXPECT_THAT(mul_->inputs, ElementsAre(x_, w_, nullptr, w_));
  EXPECT_THAT(x_->consumers, ElementsAre(mul_));
  EXPECT_THAT(w_->consumers, UnorderedElementsAre(add_, mul_, mul_));
}

TEST_F(SmallGraph, AnOutputThatWasTakenOverSurvivesItsOldProducer) {
  graph_.set_output(*mul_, 0, y_);
  graph_.remove_node(*add_);
  EXPECT_EQ(y_->producer, mul_);
  EXPECT_EQ(s_->producer, nullptr);
}

TEST_F(SmallGraph, AConstantIsFreedWithItsLastUse) {
  graph_.set_input(*add_, 1, w_);
  graph_.set_input(*mul_, 0, w_);
  graph_.remove_node(*add_);
  EXPECT_TRUE(w_->constant);
  graph_.set_input(*mul_, 0, x_);
  EXPECT_FALSE(w_->constant);
}

TEST_F(SmallGraph, OnlyUnusedConstantsAreDropped) {
  const Edge* const unused = graph_.add_constant("unused", scalar_of(1));
  Edge* const given_out = graph_.add_constant("given out", scalar_of(1));
  graph_.add_output(given_out);
  graph_.drop_unused_constants();
  EXPECT_FALSE(unused->constant);
  EXPECT_TRUE(given_out->constant && w_->constant);
}

TEST_F(SmallGraph, ReplacesEveryUseIncludingRepeatedOnesAndOutputs) {
  graph_.add_output(x_);
  graph_.add_output(x_);
  graph_.replace_uses(x_, w_);

  EXPECT_THAT(mul_->inputs, ElementsAre(w_, w_));
  EXPECT_THAT(graph_.outputs(), ElementsAre(y_, w_, w_));
  EXPECT_THAT(w_->consumers, UnorderedElementsAre(add_, mul_, mul_));
  EXPECT_EQ(w_->output_uses, 2);
  EXPECT_THAT(x_->consumers, IsEmpty());
  EXPECT_FALSE(x_->is_used());
}

TEST_F(SmallGraph, EachUnknownDimBecomesASymbolThatKnowsItsOrigin) {
  const Shape shape = x_->shape.value_or(Shape(3));
  EXPECT_FALSE(shape[0] == shape[2]);

  s_->shape = Shape{shape[2], Dim::unknown()};
  graph_.name_unknown_dims(*s_);
  Extents symbols;
  for (const Dim dim : s_->shape.value_or(Shape{})) SymbolTable::symbols_in(dim, symbols);

  ASSERT_EQ(symbols.size(), 2U);
  EXPECT_THAT(graph_.origin_of(symbols[0]), testing::FieldsAre(x_, 2));
  EXPECT_THAT(graph_.origin_of(symbols[1]), testing::FieldsAre(s_, 1));
}

TEST_F(SmallGraph, ANodeIsLabelledByItsNameOrElseItsOutput) {
  EXPECT_EQ(add_->label(), "Add 'sum'");
  EXPECT_EQ(mul_->label(), "Mul (making 's')");
}

TEST(Fact, ElementsMakeATensorOnlyOnceAllAreNumbers) {
  Fact fact{.type = ElementType::Int32, .shape = Shape{2}, .elements = Shape{7, Dim::unknown()}};
  EXPECT_FALSE(fact.known_elements());

  fact.elements = Shape{7, -1};
  const Tensor value = fact.known_elements();
  EXPECT_EQ(value.type(), ElementType::Int32);
  EXPECT_EQ(read_integers(value), (Extents{7, -1}));
}

}  // namespace
}  // namespace redshank
