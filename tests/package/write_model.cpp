// Writes the model that the example is tried on: y = x @ [[1, 2], [3, 4]].
#include <exception>
#include <fstream>

#include "formats/model_writer.h"

int main(int argc, char** argv) try {
  if (argc != 2) return 2;
  std::ofstream file(argv[1], std::ios::binary);
  file << redshank::ModelWriter()
              .input("x", {-1, 2})
              .weight("w", {2, 2}, {1, 2, 3, 4})
              .node("MatMul", {"x", "w"}, "y")
              .output("y")
              .serialize();
  return file.flush() ? 0 : 1;
} catch (const std::exception&) {
  return 1;
}
