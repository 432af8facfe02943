// Changes to another framework's model that leave it well formed, and so reach the readers' rules.
#include <algorithm>
#include <cstring>
#include <protozero/pbf_writer.hpp>
#include <random>
#include <sstream>
#include <string>
#include <vector>

#include "formats/caffe/layer.h"
#include "formats/mxnet/operation.h"
#include "formats/protobuf.h"
#include "formats/tensorflow/operation.h"
#include "formats/tensorflow/reader.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

namespace redshank::fuzz {
namespace {

using namespace formats;  // NOLINT(google-build-using-namespace)

constexpr std::int32_t kTellingNumbers[] = {0,  1,  2,  3,  4,       5,         33,       -1,
                                            -2, -3, -4, -5, 1 << 16, INT32_MAX, INT32_MIN};

class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  /// Changes a number, a type or a setting of a prototxt or a symbol.
  void change_text(std::string& text, std::size_t length) {
    const bool is_json = text.starts_with('{');
    const std::size_t from = below(length + 1);
    const auto replace = [&](std::size_t start, std::size_t end, const std::string& with) {
      if (start <= end && end <= length) text.replace(start, end - start, with);
    };

    if (one_in(2)) {
      const std::size_t digit = text.find_first_of("0123456789", from);
      replace(digit, text.find_first_not_of("0123456789.", digit), std::to_string(number()));
    } else if (is_json) {
      const std::size_t start = text.find(R"("op": ")", from) + 7;
      const auto& entry = pick(one_in(2) ? mxnet::layer_operations() : mxnet::tensor_operations());
      replace(start, text.find('"', start), word_of(entry.types));
    } else {
      const std::span<const caffe::LayerType> families[] = {
          caffe::detection_layers(), caffe::image_layers(), caffe::movement_layers(),
          caffe::neuron_layers(), caffe::recurrent_layers()};
      const caffe::LayerType& entry = pick(pick(std::span(families)));
      const std::string setting = setting_of(entry);
      if (one_in(2)) {
        const std::size_t start = text.find("_param {", from) + 8;
        replace(start, start, setting);
      } else {
        const std::size_t start = text.find("type: ", from);
        replace(start, text.find(' ', start + 6),
                redshank::text(R"(type: "{}" {} {{{}}})", word_of(entry.types),
                               entry.settings.substr(0, entry.settings.find(' ')), setting));
      }
    }
  }

  /// Changes one field, at any depth of a GraphDef. Throws if this is no message.
  std::string change_message(std::string_view bytes, int depth) {  // NOLINT(misc-no-recursion)
    std::vector<std::string> fields;
    for (Message message = message_in(bytes); message.length() > 0;) {
      const char* const start = message.data().data();
      message.next();
      message.skip();
      fields.emplace_back(start, message.data().data());
    }
    if (fields.empty() || one_in(12)) {
      protozero::pbf_writer(fields.emplace_back()).add_int64(1 + below(8), number());
    } else if (std::string& field = fields[below(fields.size())]; one_in(12)) {
      field = one_in(2) ? "" : field + field;
    } else {
      field = change_field(field, depth);
    }

    std::string joined;
    for (const std::string& field : fields) joined += field;
    return joined;
  }

  bool one_in(std::size_t count) { return below(count) == 0; }

 private:
  std::string change_field(const std::string& field, int depth) {  // NOLINT(misc-no-recursion)
    Message message = message_in(field);
    message.next();
    std::string changed;
    protozero::pbf_writer writer(changed);
    if (message.wire_type() != protozero::pbf_wire_type::length_delimited) {
      writer.add_int64(message.tag(), number());
      return changed;
    }

    const std::uint32_t tag = message.tag();
    std::string contents(get_bytes(message));
    if (depth == 1 && tag == 2) {  // a node's operation
      const std::span<const tensorflow::OperationType> families[] = {tensorflow::array_operations(),
                                                                     tensorflow::image_operations(),
                                                                     tensorflow::math_operations()};
      contents = word_of(pick(pick(std::span(families))).types);
    } else if (depth == 1 && tag == 3) {  // an input
      contents = word_of("x x:1 y y/0 y/1 y/2");
    } else if (depth == 4 && tag == 4 && contents.size() >= 4) {  // a tensor's elements
      const std::int32_t element = number();
      std::memcpy(&contents[below(contents.size() / 4) * 4], &element, 4);
    } else {
      contents = change_message(contents, depth + 1);
    }
    writer.add_bytes(tag, contents);
    return changed;
  }

  std::string setting_of(const caffe::LayerType& entry) {
    return text(" {}: {} ", word_of(entry.settings), number());
  }

  std::string word_of(std::string_view words) {
    std::istringstream stream{std::string(words)};
    std::string word;
    for (std::size_t i = below(std::ranges::count(words, ' ') + 1) + 1; i > 0; --i) stream >> word;
    return word;
  }

  template <typename T, std::size_t Size>
  T& pick(std::span<T, Size> choices) {
    return choices[below(choices.size())];
  }
  std::int32_t number() { return pick(std::span(kTellingNumbers)); }
  std::size_t below(std::size_t count) { return random_() % count; }

  std::mt19937 random_;
};

}  // namespace
}  // namespace redshank::fuzz

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t most, unsigned seed) try {
  redshank::fuzz::Mutator mutator(seed);
  if (mutator.one_in(8)) return LLVMFuzzerMutate(data, size, most);

  std::string model(data, data + size);
  if (redshank::formats::tensorflow::is_graph(model)) {
    model = mutator.change_message(model, 0);
  } else {
    mutator.change_text(model, std::min(model.find('\0'), model.size()));
  }
  if (model.size() > most) return size;
  std::ranges::copy(model, data);
  return model.size();
} catch (const protozero::exception&) {
  return size;
}
