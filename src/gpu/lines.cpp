#include "gpu/lines.h"

#include "gpu/walk.h"

namespace redshank::gpu {
namespace {

using compute::Lines;
using compute::ReduceKind;

/// Where each operand has its lines: from one outer line to the next, from one inner line to the
/// next, and along a line.
struct Steps {
  Index outer;
  Index inner;
  Index along;
};

Steps steps_of(const Lines& lines) { return {lines.outer_stride, 1, lines.stride}; }

/// How many threads share a line.
Index lanes_for(const Context& context, Index lines, Index length, bool is_contiguous) {
  // One thread would round a sum this long too often.
  constexpr Index kLong = 1024;
  if (length > kLong) return context.usual_threads();

  // A CPU gains nothing from sharing, and a GPU nothing if its threads are busy and coalesced
  // anyway.
  constexpr Index kMany = 4096;
  constexpr Index kLanes = 16;
  const bool pays = context.description().is_like_gpu() && length >= 2 * kLanes &&
                    (is_contiguous || lines < kMany);
  return pays ? std::min(kLanes, context.usual_threads()) : 1;
}

void run_lines(Context& context, Launch launch, const Lines& lines, Steps x, Steps y,
               bool is_contiguous) {
  const Index threads = context.usual_threads();
  const Index lanes = lanes_for(context, lines.count(), lines.length, is_contiguous);
  launch.sources.insert_at(0, "lines");
  launch.define("LANES", lanes).define("CONTIGUOUS", is_contiguous && lanes > 1);
  launch.integer("lines", lines.count())
      .integer("inner", lines.inner)
      .integer("line_length", lines.length);
  launch.integer("x_outer", x.outer).integer("x_inner", x.inner).integer("x_stride", x.along);
  launch.integer("y_outer", y.outer).integer("y_inner", y.inner).integer("y_stride", y.along);
  context.run(std::move(launch), ceil_div(lines.count(), threads / lanes), threads);
}

/// The macros of reduce.kernel.
struct Reduction {
  std::string_view term = "x";
  std::string_view result = "total";
  std::string_view combine = "sum_of";
  std::string_view identity = "0.0f";
};

Reduction reduction_of(ReduceKind kind) {
  using enum ReduceKind;
  switch (kind) {
    case Mean: return {.result = "total / divisor"};
    case Max: return {.combine = "larger_of", .identity = "-INFINITE"};
    case Min: return {.combine = "smaller_of", .identity = "INFINITE"};
    case Product: return {.combine = "product_of", .identity = "1.0f"};
    case L1: return {"ABS(x)"};
    case L2: return {"x * x", "sqrt(total)"};
    case SumSquare: return {"x * x"};
    case LogSum: return {.result = "logarithm(SPLAT(total)).x"};
    case LogSumExp: return {"exp(x - shift)", "shift + logarithm(SPLAT(total)).x"};
    default: return {};
  }
}

/// Gives each line `parts` results, as (outer, parts, inner).
void reduce_parts(Context& context, const Reduction& reduction, bool shifts, const Lines& lines,
                  Index parts, Index divisor, const void* in, void* out) {
  Launch launch{"reduce"};
  launch.define("TERM", reduction.term)
      .define("RESULT", reduction.result)
      .define("COMBINE", reduction.combine)
      .define("IDENTITY", reduction.identity)
      .define("SHIFTS", shifts);
  launch.read("x", in).write("y", out);
  launch.integer("parts", parts)
      .integer("whole_length", lines.length)
      .real("divisor", static_cast<float>(divisor));
  run_lines(context, std::move(launch),
            {lines.outer * parts, ceil_div(lines.length, parts), lines.inner}, steps_of(lines), {},
            lines.are_rows());
}

Launch start_normalizing(const Normalizing& operands, bool is_grouped, bool centre, void* means,
                         void* factors) {
  Launch launch{"normalize"};
  launch.define("GROUPED", is_grouped).define("CENTRE", centre);
  launch.read("x", operands.in).write("y", operands.out).real("epsilon", operands.epsilon);
  launch.define("HAS_SCALE", operands.scale != nullptr)
      .define("HAS_BIAS", operands.bias != nullptr);
  launch.define("HAS_MEANS", means != nullptr).define("HAS_FACTORS", factors != nullptr);
  if (operands.scale != nullptr) launch.read("scale", operands.scale);
  if (operands.bias != nullptr) launch.read("bias", operands.bias);
  if (means != nullptr) launch.write("means", means);
  if (factors != nullptr) launch.write("factors", factors);
  return launch;
}

}  // namespace

void reduce(Context& context, ReduceKind kind, const Lines& lines, const void* in, void* out) {
  // More than this would keep one group at work while the rest of the device had none.
  constexpr Index kLongestPart = 16384;
  const Index parts = std::max<Index>(ceil_div(lines.length, kLongestPart), 1);
  const bool shifts = kind == ReduceKind::LogSumExp;
  Reduction last = reduction_of(kind);
  if (parts == 1) {
    reduce_parts(context, last, shifts, lines, 1, lines.length, in, out);
    return;
  }

  // The first pass takes the terms and the second the result, but a LogSumExp is one of LogSumExps.
  Reduction first = last;
  if (!shifts) {
    first.result = "total";
    last.term = "x";
  }
  const auto partial = context.allocate(lines.count() * parts * Index{sizeof(float)});
  reduce_parts(context, first, shifts, lines, parts, 1, in, partial.get());
  reduce_parts(context, last, shifts, Lines::dense(lines.outer, parts, lines.inner), 1,
               lines.length, partial.get(), out);
}

void find_extremes(Context& context, compute::Extreme extreme, const Lines& lines, const void* in,
                   void* out) {
  constexpr Index kLongest = Index{1} << 24;
  if (lines.length > kLongest)
    fail(ErrorCode::Fail, "has an axis of {} elements, but a device takes {}.", lines.length,
         kLongest);

  Launch launch{"extreme"};
  launch.read("x", in).write("y", out, Element::Int64);
  launch.real("sense", extreme.largest ? 1 : -1).real("direction", extreme.last ? 1 : -1);
  run_lines(context, std::move(launch), lines, steps_of(lines), {}, lines.are_rows());
}

void softmax(Context& context, SoftmaxKind kind, const Lines& from, const void* in, const Lines& to,
             void* out) {
  Launch launch{"softmax"};
  launch.define("LOGARITHM", kind.logarithm).read("x", in).write("y", out);
  launch.integer("zero_if_undefined", kind.zero_if_undefined ? 1 : 0)
      .integer("zero_if_hidden", kind.zero_if_hidden ? 1 : 0);
  run_lines(context, std::move(launch), from, steps_of(from), steps_of(to), from.are_rows());
}

void local_response(Context& context, const compute::LocalResponse& form, const Lines& lines,
                    const void* in, void* out) {
  const Extents shape{lines.outer, lines.length, lines.inner};
  Launch launch{"local_response"};
  launch.read("x", in).write("y", out);
  launch.integer("before", std::min((form.size - 1) / 2, lines.length))
      .integer("after", std::min(form.size / 2, lines.length));
  launch.integer("line_length", lines.length).integer("apart", lines.stride);
  launch.real("factor", form.alpha / static_cast<float>(form.size))
      .real("beta", form.beta)
      .real("bias", form.bias);
  Walk(shape,
       {Layout::dense(shape).strides, {lines.outer_stride, lines.stride, 1}, Walk::counter(3, 1)})
      .run(context, std::move(launch));
}

void normalize_rows(Context& context, const Normalizing& operands, Index rows, Index columns,
                    bool centre, void* means, void* factors) {
  const Lines lines = Lines::dense(rows, columns, 1);
  run_lines(context, start_normalizing(operands, false, centre, means, factors), lines,
            steps_of(lines), steps_of(lines), true);
}

void normalize_groups(Context& context, const Normalizing& operands, const Extents& shape,
                      Index groups, bool shared_parameters) {
  const Index run = shape[1] / groups;
  const Steps steps{shape[1] * shape[2], run, shape[1]};
  Launch launch = start_normalizing(operands, true, true, nullptr, nullptr);
  launch.integer("run", run).integer("shares", shared_parameters ? 1 : 0);
  run_lines(context, std::move(launch), {shape[0], run * shape[2], groups}, steps, steps, run > 1);
}

}  // namespace redshank::gpu
