// Caffe's files give every input a size, though most networks take any. So a network is translated
// again with larger inputs, and the sizes that it turns out to allow are left free.

#include "formats/caffe/reader.h"

#include <algorithm>

#include "formats/caffe/net.h"
#include "formats/foreign/parsing.h"

namespace redshank::formats::caffe {
namespace {

enum class Size { Declared, Doubled, Free };

struct Sizes {
  Size batch = Size::Declared;
  Size image = Size::Declared;
};

class Reader {
 public:
  Reader(const Parts& parts, const Amendments& amendments)
      : amendments_(amendments), file_(parts.weights) {
    try {
      root_ = parse_text(parts.network.contents.bytes);
      net_ = link_layers(root_);
      name_ = root_.word("name");
    } catch (const Error& error) {
      refuse_file(parts.network, error.what());
    }
    net_.network.choose_outputs(amendments.outputs, net_.names);
  }

  Document read() {
    Document declared = translate({});
    const auto freedom = [&](Sizes doubled) {
      return allows(declared, doubled) ? Size::Free : Size::Declared;
    };
    const Size batch = freedom({.batch = Size::Doubled});
    const Size image = freedom({.image = Size::Doubled});

    // A layer may take any size, and still need to know it.
    for (const Sizes sizes : {Sizes{batch, image}, Sizes{.batch = batch}, Sizes{.image = image}}) {
      if (std::optional<Document> document = attempt(sizes)) return std::move(*document);
    }
    return declared;
  }

 private:
  Document translate(Sizes sizes) {
    Translation translation(amendments_);
    std::map<std::string, std::string, std::less<>> notes;
    net_.network.translate(translation, [&](std::size_t index, const Terms& bottoms) -> Terms {
      const Net::Entry& entry = net_.entries[index];
      if (entry.type != nullptr) return translate_layer(translation, entry, bottoms);

      const Term input = translation.input(declare(entry, sizes), 1);
      const auto& shape = translation.inputs().back().info.shape;
      for (std::size_t axis = 0; shape && axis < shape->size(); ++axis) {
        const std::string& name = (*shape)[axis].name;
        if (!name.empty()) notes["redshank.size." + name] = std::to_string(entry.shape[axis]);
      }
      return {input};
    });

    Document document = translation.finish(name_);
    document.metadata.custom = std::move(notes);
    return document;
  }

  std::optional<Document> attempt(Sizes sizes) try {
    return translate(sizes);
  } catch (const Error&) {
    return std::nullopt;
  }

  /// A Reshape may take a larger input by mixing it with the batch, which shows in the outputs:
  /// only their first axes should follow the batch, and only their others the image.
  bool allows(const Document& declared, Sizes doubled) {
    const auto agree = [&](const Declaration& before, const Declaration& after) {
      const auto& a = before.info.shape;
      const auto& b = after.info.shape;
      if (!a || !b || a->empty() || b->empty()) return true;
      if (doubled.image == Size::Doubled) return a->front() == b->front();
      return std::equal(a->begin() + 1, a->end(), b->begin() + 1, b->end());
    };
    const std::optional<Document> larger = attempt(doubled);
    return larger &&
           std::ranges::equal(declared.interface.outputs, larger->interface.outputs, agree);
  }

  static ValueInfo declare(const Net::Entry& entry, Sizes sizes) {
    std::vector<Dimension> shape;
    for (const Index size : entry.shape) {
      if (size < 1)
        fail(ErrorCode::InvalidGraph, "needs positive sizes, not {}.", to_string(entry.shape));
      const bool is_spatial = entry.shape.size() == 4 && shape.size() >= 2;
      Size kind = is_spatial ? sizes.image : Size::Declared;
      if (shape.empty()) kind = sizes.batch;
      shape.push_back(kind == Size::Free ? Dimension{}
                                         : Dimension{kind == Size::Doubled ? 2 * size : size});
    }
    return {entry.tops[0], ElementType::Float32, std::move(shape)};
  }

  Terms translate_layer(Translation& translation, const Net::Entry& entry, const Terms& bottoms) {
    const LayerType& type = *entry.type;
    if (bottoms.size() < type.least_bottoms || bottoms.size() > type.most_bottoms) {
      const bool too_few = bottoms.size() < type.least_bottoms;
      fail(ErrorCode::InvalidGraph, "has {} bottoms, but takes at {} {}.", bottoms.size(),
           too_few ? "least" : "most", too_few ? type.least_bottoms : type.most_bottoms);
    }

    Terms tops = type.rule({translation, *entry.message, settings_of(entry), bottoms,
                            std::ssize(entry.tops), file_, entry.namesakes_before});
    for (std::size_t i = 0; i < std::min(tops.size(), entry.tops.size()); ++i)
      translation.name(tops[i], entry.tops[i]);
    return tops;
  }

  const Amendments& amendments_;
  BlobFile file_;
  Field root_;
  Net net_;
  std::string name_;
};

}  // namespace

Document read(const Parts& parts, const Amendments& amendments) {
  return Reader(parts, amendments).read();
}

}  // namespace redshank::formats::caffe
