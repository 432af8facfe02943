#include "session/optimized_model.h"

#include <algorithm>
#include <optional>
#include <system_error>

#include "base/cpu.h"
#include "base/crew.h"
#include "base/draft_file.h"
#include "base/utf8_path.h"
#include "formats/onnx_writer.h"
#include "formats/read.h"
#include "passes/portable.h"
#include "session/state.h"

namespace redshank::tooling {
namespace {

namespace fs = std::filesystem;

/// Runs `action`, and puts the path in front of any error that it throws.
template <typename Action>
void writing_to(const fs::path& path, const Action& action) {
  try {
    action();
  } catch (const std::system_error& error) {
    fail(ErrorCode::Fail, "Cannot write {}: {}.", path.string(), error.code().message());
  } catch (const Error& error) {
    fail(error.code(), "Cannot write {}: {}", path.string(), error.what());
  }
}

/// One spelling for each entry of a folder. If it is a link, that is not followed, as publishing
/// replaces the link itself.
fs::path entry_of(const fs::path& path) {
  return fs::weakly_canonical(fs::absolute(path).parent_path()) / path.filename();
}

/// Whether a file at `path` takes the place of the one that was read from `origin`.
bool is_original(const fs::path& path, const fs::path& origin) {
  if (path.empty() || origin.empty()) return false;
  return entry_of(path) == entry_of(origin) || entry_of(path) == fs::weakly_canonical(origin);
}

/// Throws unless a new file may take this path without harm to any of `needed`.
void check_replaceable(const fs::path& path,
                       std::span<const std::shared_ptr<const MappedFile>> needed) {
  if (!path.has_filename() || path.native().find('\0') != std::string::npos) {
    fail(ErrorCode::InvalidArgument, "it is not the name of a file.");
  }
  if (!fs::exists(path)) return;
  if (!fs::is_regular_file(path)) fail(ErrorCode::InvalidArgument, "it is not a regular file.");

  const MappedFile old(path);
  if (std::ranges::any_of(needed, [&](auto& file) { return file->identity() == old.identity(); })) {
    fail(ErrorCode::InvalidArgument,
         "the original model needs that file, and would be ruined. Choose another name.");
  }
}

/// How the model will refer to its external data.
std::string location_of(const ModelDestination& destination) {
  const fs::path location = destination.external_data.lexically_normal();
  if (location.empty()) return {};
  if (location.has_root_path() || *location.begin() == "..") {
    fail(ErrorCode::InvalidArgument, "its external data '{}' must be named within its folder.",
         destination.external_data.string());
  }
  const fs::path model = entry_of(destination.path);
  const fs::path data = entry_of(destination.path.parent_path() / location);
  if (data == model || data == DraftFile::path_for(model)) {
    fail(ErrorCode::InvalidArgument, "its external data needs a name of its own.");
  }
  return location.generic_string();
}

/// Where case is ignored, two names may be one. That shows only once the model has a draft, and the
/// data's would wait for it for ever.
void check_is_distinct(const fs::path& data, const fs::path& model) {
  for (const fs::path& file : {data, DraftFile::path_for(data)}) {
    if (std::error_code absent; fs::equivalent(file, DraftFile::path_for(model), absent)) {
      fail(ErrorCode::InvalidArgument, "external data needs a name of its own.");
    }
  }
}

/// Leaves nothing to do but to publish it.
void write_draft(std::optional<DraftFile>& draft, const fs::path& path, const formats::Rope& rope) {
  draft.emplace(path);
  draft->await_claim();
  rope.write([&](std::span<const std::byte> bytes) { draft->append(bytes); });
  draft->flush();
}

/// `origin` is the path that the document was read from, if any.
void save(const formats::Document& document, const fs::path& origin,
          const ModelDestination& destination) {
  const fs::path& path = destination.path;
  formats::ExternalData external{.least_bytes = destination.least_external_bytes};
  formats::OnnxFiles files;
  std::span needed(document.files);

  writing_to(path, [&] {
    if (is_original(path, origin)) needed = {};
    check_replaceable(path, needed);

    external.location = location_of(destination);
    files = formats::encode_onnx(document, external);
    if (files.model.size() > formats::kLargestOnnxFile && external.location.empty()) {
      external.location = path.filename().string() + ".data";
      files = formats::encode_onnx(document, external);
    }
    if (files.model.size() > formats::kLargestOnnxFile) {
      fail(ErrorCode::InvalidArgument,
           "it would have {} bytes besides its external data, and an ONNX file holds only 2 GiB.",
           files.model.size());
    }
  });

  // Neither file is replaced until both are complete.
  std::optional<DraftFile> model;
  writing_to(path, [&] { write_draft(model, path, files.model); });
  if (files.external_data.size() > 0) {
    const fs::path data_path = path.parent_path() / utf8_path(external.location);
    writing_to(data_path, [&] {
      check_replaceable(data_path, needed);
      check_is_distinct(data_path, path);
      std::optional<DraftFile> data;
      write_draft(data, data_path, files.external_data);
      data->publish();
    });
  }
  writing_to(path, [&] { model->publish(); });
}

/// `origin` is a path or the model's bytes.
template <typename Origin>
formats::Document prepare(const Origin& origin, const SessionOptions& options,
                          const formats::Amendments& amendments) {
  const StandardFloatMode float_mode;
  Crew crew(checked_thread_count(options.threads));

  formats::Document document =
      formats::read_document(formats::Source(origin, with_options(amendments, options)));
  const bool fixes_sizes =
      !amendments.sizes_by_name.empty() || !amendments.sizes_by_denotation.empty();
  if (options.optimize) passes::optimize_portably(document, fixes_sizes, crew);
  return document;
}

}  // namespace

void save_optimized(const fs::path& path, const SessionOptions& options,
                    const formats::Amendments& amendments, const ModelDestination& destination) {
  const formats::Document document =
      loading_from(path, [&] { return prepare(path, options, amendments); });
  save(document, document.is_translated ? fs::path() : path, destination);
}

void save_optimized(std::span<const std::byte> bytes, const SessionOptions& options,
                    const formats::Amendments& amendments, const ModelDestination& destination) {
  save(prepare(bytes, options, amendments), {}, destination);
}

}  // namespace redshank::tooling
