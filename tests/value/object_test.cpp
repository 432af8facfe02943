#include "value/object.h"

#include <gtest/gtest.h>

#include <thread>

#include "value/tensor.h"
#include "value/tuple.h"

namespace redshank {
namespace {

/// A tensor whose life `watcher` shows.
Tensor watched_tensor(std::weak_ptr<float>& watcher) {
  const auto element = std::make_shared<float>();
  watcher = element;
  return Tensor::borrow(ElementType::Float32, {}, element.get(), {}, element);
}

TEST(Value, LivesAsLongAsAnyCopy) {
  std::weak_ptr<float> watcher;
  Value first = watched_tensor(watcher);
  Value second = first;
  Tensor third = second.tensor();

  first = {};
  second = std::move(first);
  EXPECT_FALSE(second);
  EXPECT_FALSE(watcher.expired());
  third = {};
  EXPECT_TRUE(watcher.expired());
}

TEST(Value, IsCountedRightOnManyThreads) {
  std::weak_ptr<float> watcher;
  Value value = watched_tensor(watcher);
  const auto copy = [&] {
    for (int i = 0; i < 100000; ++i) static_cast<void>(Value(value));
  };
  std::thread other(copy);
  copy();
  other.join();

  EXPECT_FALSE(watcher.expired());
  value = {};
  EXPECT_TRUE(watcher.expired());
}

TEST(Value, IsATensorOnlyIfItHoldsOne) {
  for (const Value& value : {Value(), Handles::make<Value>(TupleObject::make(0))}) {
    EXPECT_FALSE(value.is_tensor());
    EXPECT_THROW(static_cast<void>(value.tensor()), Error);
  }
  EXPECT_TRUE(scalar_of(1).is_tensor());
}

TEST(Tuple, HasATagAndOwnsItsFields) {
  std::weak_ptr<float> watcher;
  Ref<TupleObject> inner = TupleObject::make(3, TupleObject::Tag::Sequence);
  EXPECT_EQ(inner->tag(), TupleObject::Tag::Sequence);
  ASSERT_EQ(inner->fields().size(), 3U);
  EXPECT_FALSE(inner->fields()[0]);
  inner->fields()[2] = watched_tensor(watcher);

  Ref<TupleObject> outer = TupleObject::make(1);
  outer->fields()[0] = Handles::make<Value>(inner);
  EXPECT_EQ(Handles::find<TupleObject>(outer->fields()[0]), inner.get());
  inner = {};
  EXPECT_FALSE(watcher.expired());
  outer = {};
  EXPECT_TRUE(watcher.expired());
}

}  // namespace
}  // namespace redshank
