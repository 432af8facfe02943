#pragma once

#include <protozero/exception.hpp>
#include <string_view>

#include "base/error.h"
#include "formats/companion.h"
#include "formats/lookalikes.h"

namespace redshank::formats {

/// Throws for a file that does not parse. `fault` reads on from its name.
[[noreturn]] inline void refuse_file(const File& file, std::string_view fault) {
  throw FileError({ErrorCode::InvalidProtobuf,
                   text("{} {}", file.name,
                        describe_lookalike(file.contents.bytes).value_or(std::string(fault)))});
}

/// Runs `action`, which reads a binary file that should be `kind`, and turns protozero's exceptions
/// into errors.
auto parsing(const File& file, std::string_view kind, const auto& action) {
  try {
    return action();
  } catch (const protozero::end_of_buffer_exception&) {
    refuse_file(file, text("is truncated, or is not {}. Was its download cut short?", kind));
  } catch (const protozero::exception&) {
    refuse_file(file, text("is damaged, or is not {}.", kind));
  }
}

/// The same for a file of weights, whose other errors are sentences about a tensor.
auto parsing_weights(const File& file, std::string_view kind, const auto& action) {
  return parsing(file, kind, [&] {
    try {
      return action();
    } catch (const Error& error) {
      refuse_file(file, text("cannot be read as {}. {}", kind, error.what()));
    }
  });
}

}  // namespace redshank::formats
