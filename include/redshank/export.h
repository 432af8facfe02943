#pragma once

/// Marks what libredshank exports. Everything else in it is hidden.
#define REDSHANK_API __attribute__((visibility("default")))
