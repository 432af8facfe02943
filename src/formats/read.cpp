#include "formats/read.h"

#include "formats/caffe/reader.h"
#include "formats/companion.h"
#include "formats/mxnet/reader.h"
#include "formats/onnx_reader.h"
#include "formats/tensorflow/reader.h"
#include "value/tensor.h"

namespace redshank::formats {
namespace {

/// Nothing, if the model is in no other framework's format. ONNX files go by any name.
std::optional<Document> translate(Source& source) {
  const Amendments& amendments = source.amendments();
  if (const std::optional<Parts> parts = parts_of(source, kCaffeNames))
    return caffe::read(*parts, amendments);
  if (const std::optional<Parts> parts = parts_of(source, kMxnetNames))
    return mxnet::read(*parts, amendments);

  if (!amendments.companion.empty()) {
    fail(ErrorCode::InvalidArgument,
         "{} takes no companion. Only a .prototxt, .caffemodel, .json or .params file does.",
         source.subject());
  }
  if (!tensorflow::is_graph(source.main().bytes)) return std::nullopt;
  return tensorflow::read({source.subject(), source.main()}, amendments);
}

Model to_model(Document document) {
  Model model;
  model.graph = std::move(document.graph);
  model.metadata = std::move(document.metadata);
  model.metadata.graph_name = document.interface.name;
  for (const Declaration& input : document.interface.inputs) {
    model.inputs.push_back(input.info);
    if (!input.takes_any_rank) continue;
    model.inputs.back().shape.reset();
    model.graph.inputs()[model.inputs.size() - 1]->shape.reset();
  }
  for (const Declaration& output : document.interface.outputs) model.outputs.push_back(output.info);
  for (const auto& [name, weight] : document.original_weights)
    model.constant_bytes += footprint(weight).size();
  return model;
}

template <typename Result>
Result finish(Result result, const Source& source) {
  source.check_replacements();

  // Each fault mapped the pages around it too, so parsing has brought in much of the weights.
  result.files = source.files();
  for (const auto& file : result.files) file->release(file->bytes());
  return result;
}

}  // namespace

Model read_model(Source source) {
  std::optional<Document> translated = translate(source);
  return finish(translated ? to_model(std::move(*translated)) : read_onnx(source), source);
}

Document read_document(Source source) {
  std::optional<Document> translated = translate(source);
  return finish(translated ? std::move(*translated) : read_onnx_document(source), source);
}

}  // namespace redshank::formats
