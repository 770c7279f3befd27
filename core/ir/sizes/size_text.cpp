// Sizes in Python's syntax.
#include "ir/sizes/size.h"
#include "support/text.h"

namespace circlet {
namespace {

// In brackets, unless it is a number, a name or a call.
std::string operand_text(const Size& size) {
  const Atom* atom = size.atom();
  const bool stands_alone = size.is_constant() || (atom && atom->kind != Atom::Kind::Quotient);
  return stands_alone ? to_text(size) : cat("(", size, ")");
}

std::string atom_text(const Atom& atom) {
  switch (atom.kind) {
    case Atom::Kind::Symbol:
      return atom.name;
    case Atom::Kind::Quotient:
      return cat(operand_text(atom.left), " // ", operand_text(atom.right));
    case Atom::Kind::Min:
      return cat("min(", atom.left, ", ", atom.right, ")");
    case Atom::Kind::Max:
      return cat("max(", atom.left, ", ", atom.right, ")");
    default:
      return "?";
  }
}

std::string magnitude_text(int64_t number) { return to_text(number).substr(number < 0 ? 1 : 0); }

// Without its sign. After a leading minus a division needs brackets, as Python reads -a // b as (-a) // b.
std::string term_text(const Term& term, bool after_leading_minus) {
  std::vector<std::string> parts;
  if (term.coefficient != 1 && term.coefficient != -1) parts.push_back(magnitude_text(term.coefficient));
  const bool alone = parts.empty() && term.factors.size() == 1 && !after_leading_minus;
  for (const AtomPtr& factor : term.factors) parts.push_back(alone ? atom_text(*factor) : operand_text(Size(factor)));
  return join(parts, " * ");
}

}  // namespace

std::string to_text(const Size& size) {
  if (size.is_constant()) return to_text(size.offset());
  std::string text;
  // The positive terms come first: `w - h`, not `-h + w`.
  for (const bool negative : {false, true}) {
    for (const Term& term : size.terms()) {
      if ((term.coefficient < 0) != negative) continue;
      if (text.empty())
        text = cat(negative ? "-" : "", term_text(term, /*after_leading_minus=*/negative));
      else
        text += cat(negative ? " - " : " + ", term_text(term, /*after_leading_minus=*/false));
    }
  }
  if (size.offset() != 0) text += cat(size.offset() < 0 ? " - " : " + ", magnitude_text(size.offset()));
  return text;
}

}  // namespace circlet
