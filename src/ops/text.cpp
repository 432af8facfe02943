// Operators on strings, and those that turn them into features.

#include <algorithm>
#include <limits>
#include <unordered_set>

#include "compute/copy.h"
#include "compute/lines.h"
#include "compute/murmur.h"
#include "compute/ngrams.h"
#include "compute/tokens.h"
#include "compute/unicode.h"
#include "ops/data_dependent.h"
#include "ops/microsoft.h"
#include "ops/registry.h"
#include "ops/tables.h"
#include "value/tensor.h"

namespace redshank::ops {
namespace {

using compute::LetterCase;
using compute::NGrams;
using compute::Regex;
using compute::Tokens;

Tensor tensor_of_strings(const Extents& shape, const Strings& strings) {
  return Tensor::of_strings(shape, Tokens(strings.begin(), strings.end()));
}

/// The shape of input 0, and then an axis whose size depends on the data.
Shape with_open_axis(const Inference& in) {
  Shape shape = in.shape(0);
  shape.push_back(Dim::unknown());
  return shape;
}

/// The tokens of each string in `texts`, as split(text, tokens) finds them.
template <typename Split>
std::vector<Tokens> split_each(const Tensor& texts, const Split& split) {
  const std::span strings = texts.elements<std::string_view>();
  std::vector<Tokens> rows(strings.size());
  for (std::size_t i = 0; i < rows.size(); ++i) split(strings[i], rows[i]);
  return rows;
}

/// Lays the tokens of each string in `texts` along a new last axis.
Tensor pad_tokens(const Tensor& texts, std::span<const Tokens> rows, std::string_view padding) {
  Index width = 0;
  for (const Tokens& row : rows) width = std::max(width, std::ssize(row));
  Extents shape(texts.shape());
  shape.push_back(width);

  Tensor result = Tensor::allocate(ElementType::String, shape);
  auto* next = static_cast<std::string_view*>(result.data());
  for (const Tokens& row : rows)
    next = std::fill_n(std::ranges::copy(row, next).out, width - std::ssize(row), padding);
  own_characters(result);
  return result;
}

class RegexFullMatch final : public Operator {
 public:
  explicit RegexFullMatch(Setup& setup)
      : regex_(setup.attributes().get<std::string>("pattern", "")) {
    setup.type(0, ElementType::String);
    setup.output(0, ElementType::Bool);
  }

  void infer(Inference& in) const override { in.output(0, in.shape(0)); }

  Step bind(Binding& binding) const override {
    binding.dense_output(0);
    return [this, count = binding.dense_input(0).size()](const Call& call) {
      for (Index i = 0; i < count; ++i)
        call.output<bool>(0)[i] = regex_.matches_whole(call.input<std::string_view>(0)[i]);
    };
  }

 private:
  Regex regex_;
};

class StringConcat final : public DataDependentOperator {
 public:
  explicit StringConcat(Setup& setup) {
    setup.output(0, setup.common_type(0, 2, ElementType::String));
  }

  void infer(Inference& in) const override { in.output(0, in.broadcast_inputs(0, 2)); }

  void compute(const Invocation& call) const override {
    Shape dims = to_shape(call.inputs[0].tensor().shape());
    broadcast_into(dims, to_shape(call.inputs[1].tensor().shape()));
    Extents shape;
    for (const Dim dim : dims) shape.push_back(dim.number());

    const Tensor parts = Tensor::allocate(ElementType::String, shape);
    Strings joined(parts.size());
    for (const Value& input : call.inputs) {
      const Tensor side = input.tensor();
      compute::copy_elements(view_of(side, {shape, layout_of(side).broadcast_strides(shape)}),
                             parts, call.crew);
      const std::span strings = parts.elements<std::string_view>();
      for (std::size_t i = 0; i < joined.size(); ++i) joined[i] += strings[i];
    }
    call.output(0, tensor_of_strings(shape, joined));
  }
};

class StringNormalizer final : public DataDependentOperator {
 public:
  explicit StringNormalizer(Setup& setup)
      : case_(static_cast<LetterCase>(
            setup.choice("case_change_action", {"NONE", "LOWER", "UPPER"}))),
        stop_case_(setup.attributes().flag("is_case_sensitive") ? LetterCase::Unchanged
                                                                : LetterCase::Lower) {
    for (const std::string& word : list_of<std::string>(setup.attributes(), "stopwords"))
      stop_words_.insert(compute::with_case(word, stop_case_));
    setup.output(0, setup.type(0, ElementType::String));
  }

  void infer(Inference& in) const override {
    in.require_rank(0, 1, 2);
    Shape shape = in.shape(0);
    if (shape.size() == 2) in.require_shape(0, {1, shape[1]});
    shape.back() = Dim::unknown();
    in.output(0, shape);
  }

  void compute(const Invocation& call) const override {
    const Tensor input = call.tensor(0);
    Strings kept;
    for (const std::string_view word : input.elements<std::string_view>()) {
      if (stop_words_.empty() || !stop_words_.contains(compute::with_case(word, stop_case_)))
        kept.push_back(compute::with_case(word, case_));
    }
    if (kept.empty()) kept.emplace_back();

    Extents shape(input.shape());
    shape.back() = std::ssize(kept);
    call.output(0, tensor_of_strings(shape, kept));
  }

 private:
  LetterCase case_;
  LetterCase stop_case_;
  std::unordered_set<std::string> stop_words_;
};

class StringSplit final : public DataDependentOperator {
 public:
  explicit StringSplit(Setup& setup)
      : delimiter_(setup.attributes().get<std::string>("delimiter", "")),
        most_cuts_(setup.attributes().get<Index>("maxsplit", -1)) {
    if (most_cuts_ < 0) most_cuts_ = std::numeric_limits<Index>::max();
    setup.output(0, setup.type(0, ElementType::String));
    setup.output(1, ElementType::Int64);
  }

  void infer(Inference& in) const override {
    in.output(0, with_open_axis(in));
    in.output(1, in.shape(0));
  }

  void compute(const Invocation& call) const override {
    const Tensor texts = call.tensor(0);
    const std::vector<Tokens> rows =
        split_each(texts, [this](std::string_view text, Tokens& tokens) {
          delimiter_.empty() ? compute::split_at_spaces(text, most_cuts_, tokens)
                             : compute::split_at_delimiter(text, delimiter_, most_cuts_, tokens);
        });

    const Tensor counts = Tensor::allocate(ElementType::Int64, texts.shape());
    std::ranges::transform(rows, counts.elements<Index>().begin(), std::ranges::ssize);
    call.output(0, pad_tokens(texts, rows, ""));
    call.output(1, counts);
  }

 private:
  std::string delimiter_;
  Index most_cuts_;
};

/// Cuts texts into the matches of one pattern, at those of several in turn, or into characters.
class Tokenizer final : public DataDependentOperator {
 public:
  explicit Tokenizer(Setup& setup)
      : marks_ends_(setup.attributes().flag("mark")),
        shortest_(setup.attributes().get<Index>("mincharnum")),
        padding_(setup.attributes().get<std::string>("pad_value")) {
    const std::span separators = list_of<std::string>(setup.attributes(), "separators");
    const auto token = setup.attributes().get<std::string>("tokenexp", "");
    if (separators.empty() == token.empty())
      fail(ErrorCode::InvalidGraph, "needs either 'separators' or 'tokenexp'.");

    const bool wants_characters = token == "." || (separators.size() == 1 && separators[0].empty());
    if (shortest_ < 1 || (wants_characters && shortest_ > 1))
      fail(ErrorCode::InvalidGraph, "cannot make its tokens with the mincharnum {}.", shortest_);

    if (!wants_characters) {
      if (!token.empty()) token_.emplace(token);
      for (const std::string& separator : separators) separators_.emplace_back(separator);
    }
    setup.output(0, setup.type(0, ElementType::String));
  }

  void infer(Inference& in) const override {
    in.require_rank(0, 1, 2);
    in.output(0, with_open_axis(in));
  }

  void compute(const Invocation& call) const override {
    const Tensor texts = call.tensor(0);
    std::vector<Tokens> rows =
        split_each(texts, [this](std::string_view text, Tokens& tokens) { split(text, tokens); });

    if (marks_ends_ && !std::ranges::all_of(rows, std::ranges::empty)) {
      for (Tokens& row : rows) {
        row.emplace(row.begin(), "\x02");
        row.emplace_back("\x03");
      }
    }
    call.output(0, pad_tokens(texts, rows, padding_));
  }

 private:
  void split(std::string_view text, Tokens& tokens) const {
    if (token_) {
      compute::find_matches(text, *token_, shortest_, tokens);
    } else if (separators_.empty()) {
      compute::split_characters(text, tokens);
    } else {
      tokens = {text};
      for (const Regex& separator : separators_) {
        for (const std::string_view piece : std::exchange(tokens, {}))
          compute::split_at_matches(piece, separator, shortest_, tokens);
      }
    }
  }

  bool marks_ends_;
  Index shortest_;
  std::string padding_;
  std::optional<Regex> token_;
  std::vector<Regex> separators_;
};

class TfIdfVectorizer final : public Operator {
 public:
  explicit TfIdfVectorizer(Setup& setup)
      : type_(setup.type(0, {kIndices, ElementType::String})),
        mode_(static_cast<Mode>(setup.choice("mode", {"TF", "IDF", "TFIDF"}))),
        search_{setup.attributes().get<Index>("min_gram_length"),
                setup.attributes().get<Index>("max_gram_length"),
                setup.attributes().get<Index>("max_skip_count")},
        columns_(setup.attributes().get<Integers>("ngram_indexes")),
        weights_(setup.attributes().get<Floats>("weights", {})),
        ngrams_([this, &attributes = setup.attributes()] { return read_ngrams(attributes); }) {
    if (search_.shortest < 1 || search_.longest < search_.shortest || search_.most_skips < 0) {
      fail(ErrorCode::InvalidGraph, "cannot count n-grams of {} to {} words with up to {} skips.",
           search_.shortest, search_.longest, search_.most_skips);
    }
    for (const Index column : columns_) {
      if (column < 0) fail(ErrorCode::InvalidGraph, "has {} in 'ngram_indexes'.", column);
      width_ = std::max(width_, checked_add(column, 1));
    }

    if (weights_.empty() || mode_ == Mode::Counts) weights_.assign(columns_.size(), 1);
    require_length("weights", std::ssize(weights_), std::ssize(columns_));
    setup.output(0, ElementType::Float32);
  }

  void infer(Inference& in) const override {
    in.require_rank(0, 0, 2);
    in.output(0, in.rank(0) == 2 ? Shape{in.shape(0)[0], width_} : Shape{width_});
  }

  void prepare(Preparation& /*preparation*/) override { ngrams_.prepare(); }

  Step bind(Binding& binding) const override {
    const Index rows = binding.dense_output(0).size() / width_;
    const Index length = binding.dense_input(0).size() / rows;
    binding.scratch(binding.threads() * length * Index{sizeof(Index)});

    // A word costs about as much as clearing 100 counts.
    const Index grain = compute::grain_of(width_ + 100 * length);
    return [=, this, ngrams = ngrams_.get()](const Call& call) {
      call.crew.for_ranges(rows, grain, [&](Index first, Index last, int seat) {
        const std::span words(static_cast<Index*>(call.scratch) + seat * length, length);
        for (Index row = first; row < last; ++row) {
          ngrams->vocabulary().find(type_, call.inputs[0], row * length, words);
          count(*ngrams, words, call.output<float>(0) + row * width_);
        }
      });
    };
  }

 private:
  enum class Mode { Counts, Weights, WeightedCounts };

  [[nodiscard]] Deferred<NGrams>::Pointer read_ngrams(const Attributes& attributes) const {
    const AnyList pool(attributes, {"pool_strings", "pool_int64s"});
    pool.require_comparable(type_);
    auto ngrams = std::make_shared<NGrams>(pool.tensor(), attributes.get<Integers>("ngram_counts"));
    require_length("ngram_indexes", std::ssize(columns_), ngrams->count());
    return ngrams;
  }

  void count(const NGrams& ngrams, std::span<const Index> words, float* out) const {
    std::fill_n(out, width_, 0.0F);
    ngrams.find(words, search_, [&](Index ngram) {
      float& total = out[columns_[ngram]];
      total = mode_ == Mode::Weights ? weights_[ngram] : total + weights_[ngram];
    });
  }

  ElementType type_;
  Mode mode_;
  NGrams::Search search_;
  Integers columns_;
  Floats weights_;
  Index width_ = 0;
  Deferred<NGrams> ngrams_;
};

/// Hashes the bytes of each string or number. scikit-learn's FeatureHasher becomes this.
class MurmurHash final : public Operator {
 public:
  explicit MurmurHash(Setup& setup)
      : type_(setup.type(
            0, {kFloats, kIndices, ElementType::UInt32, ElementType::UInt64, ElementType::String})),
        seed_(static_cast<std::uint32_t>(setup.attributes().get<Index>("seed", 0))) {
    setup.output(
        0, setup.attributes().flag("positive", true) ? ElementType::UInt32 : ElementType::Int32);
  }

  void infer(Inference& in) const override { in.output(0, in.shape(0)); }

  Step bind(Binding& binding) const override {
    binding.dense_output(0);
    return [this, count = binding.dense_input(0).size()](const Call& call) {
      const std::size_t size = size_of(type_);
      for (Index i = 0; i < count; ++i) {
        const std::span<const std::byte> bytes =
            type_ == ElementType::String
                ? std::as_bytes(std::span(call.input<std::string_view>(0)[i]))
                : std::span(call.input<std::byte>(0) + i * size, size);
        call.output<std::uint32_t>(0)[i] = compute::murmur_hash(bytes, seed_);
      }
    };
  }

 private:
  ElementType type_;
  std::uint32_t seed_;
};

constexpr Definition kOperators[] = {
    {.name = "MurmurHash3",
     .make = make<MurmurHash>,
     .domain = kMicrosoftDomain,
     .widening = Widening::Never},
    {.name = "RegexFullMatch", .make = make<RegexFullMatch>},
    {.name = "StringConcat", .make = make<StringConcat>, .inputs = 2},
    {.name = "StringNormalizer",
     .make = make<StringNormalizer>,
     .note =
         "The locale is ignored: case follows Unicode's one-to-one mappings. Bytes that are not "
         "UTF-8 pass through."},
    {.name = "StringSplit",
     .make = make<StringSplit>,
     .outputs = 2,
     .note = "With no delimiter, any Unicode white space separates; in ONNX Runtime only the space "
             "does. An empty string has no parts."},
    {.name = "TfIdfVectorizer",
     .make = make<TfIdfVectorizer>,
     .note =
         "Weights are in the order of the pool, as the standard says. ONNX Runtime reads them in "
         "the order of the output."},
    {.name = "Tokenizer",
     .make = make<Tokenizer>,
     .domain = kMicrosoftDomain,
     .note = "Bytes that are not UTF-8 are no error. A separator's empty matches cut nothing."},
};

}  // namespace

std::span<const Definition> text_operators() { return kOperators; }

}  // namespace redshank::ops
