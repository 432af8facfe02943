// The optimisations whose result is still ONNX, of the model's own opsets.
#pragma once

#include "base/crew.h"
#include "formats/document.h"

namespace redshank::passes {

/// Folds constants and static sizes, replaces an If whose condition is known by its branch, merges
/// repeats, and removes what does nothing or is not used, in bodies too. No operator is added, and
/// a node that Redshank cannot analyse stays as it is.
///
/// A declared size that is proved false is left open. Open sizes of the model's outputs are filled
/// in where they are proved, if `fix_outputs` is set.
void optimize_portably(formats::Document& document, bool fix_outputs, Crew& crew);

}  // namespace redshank::passes
