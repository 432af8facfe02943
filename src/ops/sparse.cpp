// Operators on sparse tensors.

#include <cmath>

#include "compute/copy.h"
#include "compute/sparse_product.h"
#include "ops/composite.h"
#include "ops/data_dependent.h"
#include "ops/microsoft.h"
#include "ops/registry.h"
#include "value/tensor.h"

namespace redshank::ops {
namespace {

class SparseToDenseMatMul final : public DataDependentOperator {
 public:
  explicit SparseToDenseMatMul(Setup& setup)
      : transposes_a_(setup.attributes().flag("transA")),
        transposes_b_(setup.attributes().flag("transB")),
        alpha_(setup.attributes().get<float>("alpha", 1)) {
    const ElementType type = setup.type(1, compute::kSparseProductTypes);
    const ValueType wanted{type, {{Container::Kind::Sparse}}};
    if (setup.value_type(0) != wanted) {
      fail(ErrorCode::InvalidGraph, "needs {} as input 0, not {}.", to_string(wanted),
           to_string(setup.value_type(0)));
    }
    if (kIntegers.contains(type) && std::trunc(alpha_) != alpha_)
      fail(ErrorCode::NotImplemented, "is not implemented for integers and an alpha of {}.",
           alpha_);
    setup.output(0, type);
  }

  void infer(Inference& in) const override {
    in.require_rank(1, 2);
    in.output(0, {Dim::unknown(), in.shape(1)[transposes_b_ ? 0 : 1]});
  }

  void compute(const Invocation& call) const override {
    const SparseTensor a = call.inputs[0].sparse_tensor();
    const Tensor b = right_factor(call);
    if (a.shape().size() != 2 || a.shape()[transposes_a_ ? 0 : 1] != b.shape()[0]) {
      fail(ErrorCode::InvalidArgument, "cannot multiply a sparse {}{} by {}.", to_string(a.shape()),
           transposes_a_ ? ", transposed," : "", to_string(b.shape()));
    }

    const Tensor product =
        Tensor::allocate(b.type(), Extents{a.shape()[transposes_a_ ? 1 : 0], b.shape()[1]});
    compute::multiply_sparse(a, transposes_a_, b, alpha_, product, call.crew);
    call.output(0, product);
  }

 private:
  [[nodiscard]] Tensor right_factor(const Invocation& call) const {
    if (!transposes_b_) return call.tensor(1);
    const Tensor b = call.inputs[1].tensor();
    return compute::dense_copy(view_of(b, layout_of(b).permuted({1, 0})), call.crew);
  }

  bool transposes_a_;
  bool transposes_b_;
  float alpha_;
};

/// The reader makes a sparse initializer dense. Gemm has the same attributes.
class DenseMatMul final : public CompositeOperator {
 public:
  explicit DenseMatMul(Setup& setup) { setup.output(0, setup.common_type(0, 2)); }

  void expand(Expansion& parts) const override {
    parts.output(0, parts.add("Gemm", {parts.input(0), parts.input(1)}, parts.node().attributes));
  }
};

std::unique_ptr<Operator> make_product(Setup& setup) {
  return setup.value_type(0).is_tensor() ? make<DenseMatMul>(setup)
                                         : make<SparseToDenseMatMul>(setup);
}

constexpr Definition kOperators[] = {
    {.name = "SparseToDenseMatMul",
     .make = make_product,
     .inputs = 2,
     .domain = kMicrosoftDomain,
     .widening = Widening::Never,
     .note = "It takes matrices in every format, where ONNX Runtime refuses blocks and flat "
             "coordinates. `alpha` applies to every type, and must be whole for integers."},
};

}  // namespace

std::span<const Definition> sparse_operators() { return kOperators; }

}  // namespace redshank::ops
