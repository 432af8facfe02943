#include "formats/onnx_reader.h"

#include "formats/lookalikes.h"
#include "formats/onnx_fields.h"
#include "formats/onnx_graph.h"
#include "formats/onnx_tensor.h"
#include "formats/protobuf.h"
#include "formats/source.h"

namespace redshank::formats {
namespace {

/// The outermost level of a ModelProto.
struct Envelope {
  bool has_graph = false;
  MainGraph graph;
  std::vector<std::string_view> functions;
  ModelMetadata metadata;
};

Envelope read_envelope(std::string_view bytes) {
  Envelope envelope;
  ModelMetadata& metadata = envelope.metadata;
  for (Message message = message_in(bytes); message.next();) {
    switch (message.tag_and_type()) {
      case bytes_field(ModelProto::kGraph):
        envelope.has_graph = true;
        envelope.graph.bytes = get_bytes(message);
        break;
      case varint_field(ModelProto::kIrVersion):
        envelope.graph.ir_version = message.get_int64();
        break;
      case bytes_field(ModelProto::kFunctions):
        envelope.functions.push_back(get_bytes(message));
        break;
      case bytes_field(ModelProto::kOpsetImport):
        read_opset(get_bytes(message), envelope.graph.opsets);
        break;
      case bytes_field(ModelProto::kProducerName):
        metadata.producer_name = get_bytes(message);
        break;
      case bytes_field(ModelProto::kDomain): metadata.domain = get_bytes(message); break;
      case bytes_field(ModelProto::kDocString): metadata.description = get_bytes(message); break;
      case varint_field(ModelProto::kModelVersion): metadata.version = message.get_int64(); break;
      case bytes_field(ModelProto::kMetadataProps): {
        const auto [key, value] = get_entry(message);
        metadata.custom[std::string(key)] = value;
        break;
      }
      default: message.skip();
    }
  }
  return envelope;
}

/// Throws for bytes that do not parse. `fault` ends the sentence, unless more can be said.
[[noreturn]] void fail_to_parse(const Source& source, std::string_view fault) {
  fail(ErrorCode::InvalidProtobuf, "Protobuf parsing failed. {} {}", source.subject(),
       describe_lookalike(source.main().bytes).value_or(std::string(fault)));
}

Envelope open_envelope(const Source& source) {
  constexpr std::string_view kNotAModel = "is not an ONNX model.";
  const std::string_view bytes = source.main().bytes;
  try {
    return read_envelope(bytes);
  } catch (const protozero::end_of_buffer_exception&) {
    // Every writer puts the format's version first.
    if (static_cast<unsigned char>(bytes.front()) != varint_field(ModelProto::kIrVersion)) {
      fail_to_parse(source, kNotAModel);
    }
    fail_to_parse(source, text("is truncated: it ends after {} bytes, in the middle of the model. "
                               "Was its download cut short? Fetch it again.",
                               bytes.size()));
  } catch (const protozero::exception&) {
    fail_to_parse(source, kNotAModel);
  }
}

/// `Result` is a Model or a Document.
template <typename Result>
Result read_whole(Source& source) {
  Envelope envelope = open_envelope(source);
  if (!envelope.has_graph) {
    const std::string_view bytes = source.main().bytes;
    fail(ErrorCode::InvalidArgument, "No graph was found in the protobuf. {} {}", source.subject(),
         bytes.empty()
             ? "is empty."
             : describe_lookalike(bytes).value_or("is truncated, or is not an ONNX model."));
  }
  if (envelope.graph.opsets.empty()) {
    fail(ErrorCode::InvalidGraph,
         "Missing opset in the model. {} imports no operator set, and may be truncated.",
         source.subject());
  }

  Result model;
  model.metadata = std::move(envelope.metadata);
  try {
    for (const std::string_view function : envelope.functions) {
      read_function(function, envelope.graph.functions);
    }
    read_graph(envelope.graph, source, model);
  } catch (const protozero::exception&) {
    fail_to_parse(source, "is damaged: its graph is malformed.");
  }
  return model;
}

}  // namespace

Model read_onnx(Source& source) { return read_whole<Model>(source); }

Document read_onnx_document(Source& source) { return read_whole<Document>(source); }

std::pair<std::string, Tensor> read_onnx_tensor(const std::filesystem::path& path) {
  Source source(path);
  StoredTensor tensor;
  try {
    tensor = read_tensor(source.main().bytes, source, Ownership::Copy);
  } catch (const protozero::exception&) {
    fail_to_parse(source, "is not an ONNX tensor.");
  } catch (const Error& error) {
    fail(error.code(), "Cannot read a tensor from {}. {}", path.string(), error.what());
  }
  return {std::string(tensor.name), std::move(tensor.value)};
}

}  // namespace redshank::formats
