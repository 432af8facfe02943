// Prints docs/operators.md, from the registry and from tools/operator_manual.md.
//
//   redshank_operator_manual TEMPLATE > docs/operators.md

#include <algorithm>
#include <fstream>
#include <iostream>
#include <map>
#include <string>

#include "ops/registry.h"

namespace {

using redshank::text;
using redshank::ops::Definition;

bool is_public(const Definition& definition) {
  return definition.domain != redshank::kInternalDomain;
}

std::string operator_table() {
  std::string table = "| Domain | Family | Operators |\n|---|---|---|\n";
  std::map<std::pair<std::string_view, std::string_view>,
           std::map<std::string_view, redshank::Index>>
      rows;
  for (const auto& [family, operators] : redshank::ops::families()) {
    for (const Definition& definition : operators) {
      if (!is_public(definition)) continue;
      const std::string_view domain = definition.domain.empty() ? "ai.onnx" : definition.domain;
      rows[{domain, family}][definition.name] = definition.since;
    }
  }

  for (const auto& [row, operators] : rows) {
    std::string list;
    for (const auto& [name, since] : operators) {
      list += text("{}{}{}", list.empty() ? "" : ", ", name, since > 1 ? text(" ({})", since) : "");
    }
    table += text("| {} | {} | {} |\n", row.first, row.second, list);
  }
  return table;
}

/// The name, with the domain if a standard operator has that name too.
std::string distinct_name(const Definition& definition) {
  const Definition* const standard = redshank::ops::find_definition("", definition.name);
  if (standard == nullptr || standard == &definition) return std::string(definition.name);
  return text("{} ({})", definition.name, definition.domain);
}

std::string note_table() {
  // Operators that have one note share a row.
  std::map<std::string_view, std::vector<std::string>> operators_with;
  for (const auto& [family, operators] : redshank::ops::families()) {
    for (const Definition& definition : operators) {
      if (is_public(definition) && !definition.note.empty())
        operators_with[definition.note].push_back(distinct_name(definition));
    }
  }

  std::map<std::string, std::string_view> rows;
  for (auto& [note, names] : operators_with) {
    std::ranges::sort(names);
    std::string list;
    for (const std::string& name : names) list += text("{}{}", list.empty() ? "" : ", ", name);
    rows[list] = note;
  }

  std::string table = "| Operator | Note |\n|---|---|\n";
  for (const auto& [names, note] : rows) table += text("| {} | {} |\n", names, note);
  return table;
}

}  // namespace

int main(int argc, char** argv) {
  std::ifstream page(argc == 2 ? argv[1] : "");
  if (!page) {
    std::cerr << "Usage: redshank_operator_manual TEMPLATE\n";
    return 2;
  }

  for (std::string line; std::getline(page, line);) {
    if (line == "@OPERATORS@") {
      std::cout << operator_table();
    } else if (line == "@NOTES@") {
      std::cout << note_table();
    } else {
      std::cout << line << '\n';
    }
  }
}
