#pragma once

/// Marks what libredshank exports. Everything else in it is hidden.
#ifndef _WIN32
#define REDSHANK_API __attribute__((visibility("default")))
#elif defined(REDSHANK_BUILDING_DLL)
#define REDSHANK_API __attribute__((dllexport))
#else
#define REDSHANK_API
#endif
