// The domain of ONNX Runtime's own operators. Its results on the CPU define them.
#pragma once

#include <string_view>

namespace redshank::ops {

inline constexpr std::string_view kMicrosoftDomain = "com.microsoft";

}  // namespace redshank::ops
