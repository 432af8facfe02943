#include "kernels/fixture.h"

namespace redshank::kernels {
namespace {

TEST_P(Kernels, dot_rows_MultipliesEachRowByTheVectorInAnyWindow) {
  for (const Index rows : {0, 1, 3, 4, 9, 18}) {
    for (const Index columns : kWidths) {
      const Matrix matrix = random(rows, columns);
      const Matrix vector = random(1, columns);
      const Matrix out = blank(1, rows);
      table().dot_rows({matrix.in(), rows, columns, vector.data(), out.data()});
      ASSERT_TRUE(matches(out, [&](Index, Index r) {
        ExpectedSum sum;
        for (Index c = 0; c < columns; ++c) sum.add(double{matrix(r, c)} * vector[c]);
        return sum.result();
      }));

      const Matrix singly = blank(1, rows);
      for (Index r = 0; r < rows; ++r)
        table().dot_rows({matrix.in(r), 1, columns, vector.data(), &singly[r]});
      ASSERT_TRUE(same_bits(singly, out));
    }
  }
}

TEST_P(Kernels, combine_rows_SumsWeightedRowsInAnyWindow) {
  for (const Index rows : {0, 1, 3, 4, 9, 18}) {
    for (const Index columns : kWidths) {
      const Matrix matrix = random(rows, columns);
      const Matrix vector = random(1, rows);
      const Matrix out = blank(1, columns);
      table().combine_rows({matrix.in(), rows, columns, vector.data(), out.data()});
      ASSERT_TRUE(matches(out, [&](Index, Index c) {
        ExpectedSum sum;
        for (Index r = 0; r < rows; ++r) sum.add(double{matrix(r, c)} * vector[r]);
        return sum.result();
      }));

      const Matrix singly = blank(1, columns);
      for (Index c = 0; c < columns; ++c)
        table().combine_rows({matrix.in(0, c), rows, 1, vector.data(), &singly[c]});
      ASSERT_TRUE(same_bits(singly, out));
    }
  }
}

}  // namespace
}  // namespace redshank::kernels
